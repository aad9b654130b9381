// Makes the conformance tests of every package run on PostgreSQL. Those packages do not depend on this one.
import { postgres } from "@noclobber/memory-postgres";

globalThis.postgresBackend = postgres;
