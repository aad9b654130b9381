// What the graph imports from JavaScript.

/** Returns the address of zeroed bytes that start on a cache line of their own. It throws if the memory is full. */
export declare function allocate(bytes: u32): u32;

/** Only the watched build calls these two. */
export declare function reportAccess(part: i32, line: u32, isWrite: bool): void;
export declare function reportOutOfBounds(part: i32, offset: u32, bytes: u32): void;
