// Applies `.gitignore` files during a walk from the top down. Each folder's rules are those of its parent, plus its own
// file.
import { lstatSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isRepositoryRoot } from "@noclobber/files";
import ignore, { type Ignore } from "ignore";

/** One `.gitignore`, and the path from its folder down to the folder that is being read. */
interface Layer {
  readonly rules: Ignore;
  readonly pathFromFile: string;
}

function emptyRules(): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true });
}

/** The `.gitignore` rules in force in one folder. */
export class IgnoreRules {
  static readonly NONE = new IgnoreRules([]);
  /** The innermost layer comes first, since its rules win. */
  readonly #layers: readonly Layer[];

  private constructor(layers: readonly Layer[]) {
    this.#layers = layers;
  }

  /**
   * The rules that `folder` inherits from the folders above it in its repository. If they ignore the folder itself,
   * none apply, since the user asked for it.
   */
  static inheritedBy(folder: string): IgnoreRules {
    const names: string[] = [];
    let top = folder;
    for (; !isRepositoryRoot(top); top = dirname(top)) {
      if (dirname(top) === top) return IgnoreRules.NONE;
      names.unshift(basename(top));
    }
    let rules = IgnoreRules.NONE;
    for (const name of names) {
      rules = rules.withFileIn(top);
      if (rules.ignores(`${name}/`)) return IgnoreRules.NONE;
      rules = rules.descend(name);
      top = join(top, name);
    }
    return rules;
  }

  withFileIn(folder: string): IgnoreRules {
    const file = join(folder, ".gitignore");
    if (!lstatSync(file, { throwIfNoEntry: false })?.isFile()) return this;
    const rules = emptyRules().add(new TextDecoder().decode(readFileSync(file)));
    return new IgnoreRules([{ rules, pathFromFile: "" }, ...this.#layers]);
  }

  /** Whether a child of this folder is ignored. The name of a subfolder must end with a slash. */
  ignores(name: string): boolean {
    for (const { rules, pathFromFile } of this.#layers) {
      const { ignored, unignored } = rules.test(pathFromFile + name);
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  /** The rules that a subfolder inherits. */
  descend(name: string): IgnoreRules {
    return new IgnoreRules(
      this.#layers.map(({ rules, pathFromFile: pathToParent }) => {
        const pathFromFile = `${pathToParent}${name}/`;
        if (!rules.ignores(pathFromFile)) return { rules, pathFromFile };
        // An inner file has brought this folder back, so the outer one must not hide all that is in it.
        return {
          rules: emptyRules()
            .add(rules)
            .add(`!/${pathFromFile.replace(/[\\*?[\]]/g, "\\$&")}`),
          pathFromFile,
        };
      }),
    );
  }
}
