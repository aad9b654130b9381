import { WORKLOADS } from "../../dist/memory/workloads.js";
import { testSuite } from "../testing/suite-tests.js";

const schedules = Object.fromEntries(Object.keys(WORKLOADS).map((name) => [name, 40]));

testSuite("memory", { ...schedules, crash: 60 });
