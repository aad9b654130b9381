// For the CLI's commands that look into the server's store. Unstable: any release may change it.
export { type Entity, Layout, parseEntity, parseRelation, type Relation } from "./graph/layout.js";
export { expandHome, isFileStore, type Locations, prepareStore, resolveLocations } from "./locations.js";
export { effectiveAccess, folderModeFor } from "./privacy.js";
