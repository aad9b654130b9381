import { expect, test } from "vitest";
import { noclobber } from "./testing/cli.js";

test("--help and --version are exit 0", () => {
  expect(noclobber(["--help"])).toMatchObject({ status: 0, stdout: expect.stringMatching(/check.*demo/s) });
  expect(noclobber(["--version"])).toMatchObject({ status: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+/) });
});

test.for([[[]], [["chekc"]]])("the command line %j is bad usage", ([args]) => {
  expect(noclobber(args)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("[bad_usage]") });
});
