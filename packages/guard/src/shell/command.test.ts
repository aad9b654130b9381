import { expect, test } from "vitest";
import { parsePatch } from "../patch.js";
import { analyzeCommand } from "./command.js";

function summary(command) {
  return analyzeCommand(command, "/p", { home: "/home" }).effects.map((effect) => {
    const { kind, path, source, target, subcommand, pathspecs = [], scope, conditional, derived } = effect;
    const words = [subcommand ?? kind, path, source, target, scope?.join("+"), ...pathspecs];
    return [...words, conditional && "?", derived && "derived"].filter(Boolean).join(" ");
  });
}

test.for([
  ["echo x > 'a b.md' 2>/dev/null", "overwrite /p/a b.md"],
  ["echo x >> a 2>&1", "modify /p/a"],
  ["cd sub && ls | sudo tee ../a", "overwrite /p/a"],
  ["(cd sub; rm a); rm -rf -- -b", "remove /p/sub/a", "remove /p/-b"],
  ['bash -lc "f=a; rm ~/\\$f"', "remove /home/a"],
  ["for f in a b; do cp $f $f.old; done", "copy /p/a /p/a.old", "copy /p/b /p/b.old"],
  ["mv -t dir a", "move /p/a /p/dir"],
  ["[ -f a ] || echo x > a", "overwrite /p/a ?"],
  ["jq . a > tmp && mv tmp a", "overwrite /p/tmp", "move /p/tmp /p/a derived"],
  ["{ echo x; cat a; } > tmp; mv tmp a", "overwrite /p/tmp", "move /p/tmp /p/a derived"],
  ["sed -i -e s/a/b/ a", "modify /p/a"],
  ["git -C sub checkout -- .", "checkout unstaged ."],
  ["git checkout HEAD -- a", "checkout tracked a"],
  ["git switch -f main", "switch tracked"],
  ["git reset --hard HEAD~1", "reset tracked"],
  ["git stash push -u -m 'a b' -- src", "stash tracked+untracked src"],
  ["git clean -fdx", "clean untracked+ignored ."],
  ["git rm -f a", "remove /p/a"],
  ["echo 'rm a > b' # > c"],
  ["cat <<'EOF'\nrm a\nEOF"],
  ["cd $(mktemp -d) && rm a"],
  ["rm $UNKNOWN/a; cp -n a b"],
  ["git checkout -b new; git restore --staged a; git stash pop; git clean -n; git reset a; git rm --cached a"],
])("%j", ([command, ...expected]) => {
  expect(summary(command)).toEqual(expected);
});

test("the text of a here-document is known, unless it expands something unknown", () => {
  const textOf = (command) => analyzeCommand(command, "/p").effects[0].text;
  expect(textOf("cat > a <<'EOF'\n$x\nEOF")).toBe("$x\n");
  expect(textOf("cat <<EOF > a\nplain\nEOF")).toBe("plain\n");
  expect(textOf("cat > a <<EOF\n$(date)\nEOF")).toBeUndefined();
});

test("only a command that may change unlisted files has unknown effects", () => {
  const hasUnknownEffects = (command) => analyzeCommand(command, "/p").hasUnknownEffects;
  expect(["cat a | grep b; git diff", "sed -n 1,5p a", "sleep 9", "echo x > a"].filter(hasUnknownEffects)).toEqual([]);
  const unpredictable = [
    "npm test",
    "echo $(make)",
    "find . -delete",
    "echo > $f",
    "X=$(make) ls",
    "git commit",
    "if then ((",
    "$tool",
  ];
  expect(unpredictable.filter(hasUnknownEffects)).toEqual(unpredictable);
});

test("deep nesting and nested loops are given up on, not followed", () => {
  const loops = `${"for a in 1 2 3 4 5 6 7 8 9; do ".repeat(12)}ls${"; done".repeat(12)}`;
  for (const command of [loops, `${"( ".repeat(20_000)}ls${" )".repeat(20_000)}`])
    expect(analyzeCommand(command, "/p").hasUnknownEffects).toBe(true);
});

test("a patch gives its changes in order", () => {
  const patch =
    "*** Begin Patch\n*** Add File: a b\n+x\n*** Update File: c\n*** Move to: d\n@@ name\n *** Delete File: e\n-old\n+new\n*** End of File\n*** Delete File: /f\n*** End Patch\n";
  const replacements = [{ before: "*** Delete File: e\nold\n", after: "*** Delete File: e\nnew\n" }];
  for (const text of [patch, patch.replaceAll("\n", "\r\n")])
    expect(parsePatch(text, "/p")).toEqual([
      { kind: "write", path: "/p/a b", text: "x\n" },
      { kind: "edit", path: "/p/c", replacements },
      { kind: "move", path: "/p/c", to: "/p/d" },
      { kind: "delete", path: "/f" },
    ]);
});
