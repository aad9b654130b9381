#!/usr/bin/env node
// It is not built, so that npm can link it before the first build.
import "./dist/main.js";
