import { lstatSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isRepositoryRoot } from "@noclobber/files";
import ignore, { type Ignore } from "ignore";

/** One `.gitignore`, and the way from its folder down to the one being read. */
interface Layer {
  readonly rules: Ignore;
  readonly down: string;
}

function emptyRules(): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true });
}

/** The `.gitignore` rules in force in one folder. */
export class IgnoreRules {
  static readonly NONE = new IgnoreRules([]);
  /** Innermost first, since that one wins. */
  readonly #layers: readonly Layer[];

  private constructor(layers: readonly Layer[]) {
    this.#layers = layers;
  }

  /** The rules that a repository's outer folders give `folder`. There are none if they ignore it, since it was asked for. */
  static around(folder: string): IgnoreRules {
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
      rules = rules.inside(name);
      top = join(top, name);
    }
    return rules;
  }

  withFileIn(folder: string): IgnoreRules {
    const file = join(folder, ".gitignore");
    if (!lstatSync(file, { throwIfNoEntry: false })?.isFile()) return this;
    const rules = emptyRules().add(new TextDecoder().decode(readFileSync(file)));
    return new IgnoreRules([{ rules, down: "" }, ...this.#layers]);
  }

  /** A folder's name ends with a slash. */
  ignores(name: string): boolean {
    for (const { rules, down } of this.#layers) {
      const { ignored, unignored } = rules.test(down + name);
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  inside(name: string): IgnoreRules {
    return new IgnoreRules(
      this.#layers.map(({ rules, down: above }) => {
        const down = `${above}${name}/`;
        if (!rules.ignores(down)) return { rules, down };
        // An inner file has brought this folder back, so the outer one must not hide all that is in it.
        return {
          rules: emptyRules()
            .add(rules)
            .add(`!/${down.replace(/[\\*?[\]]/g, "\\$&")}`),
          down,
        };
      }),
    );
  }
}
