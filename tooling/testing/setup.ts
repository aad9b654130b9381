import fc from "fast-check";

// Seeded, so that a run can be repeated. For a longer search: FC_SEED=7 FC_RUNS=100000 npm test
fc.configureGlobal({ seed: Number(process.env.FC_SEED ?? 1), numRuns: Number(process.env.FC_RUNS ?? 1000) });
