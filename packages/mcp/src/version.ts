/** A test keeps it equal to the package's. Node 20 warns on stderr when JSON is imported. */
export const VERSION = "0.1.0";
