// Finds a slot by its id, or a node by its vector. These are linear hash tables with one bucket in each slot's record,
// so they grow a bucket at a time, and are published with the records.

import { fieldOf, idOf, rootField } from "./addresses";
import { nodeFloats } from "./compact";
import { setField } from "./journal";
import { Field, NONE, Root } from "./layout";
import { decodedFirst } from "./scratch";
import { areEqual, mix64 } from "./vectors";

function hashOfId(id: f64): u32 {
  return u32(mix64(u64(id)));
}

/** The slot whose record holds the head of a hash's bucket. */
function bucketOf(hash: u32): u32 {
  const buckets = rootField(Root.UsedSlots);
  const mask = u32.MAX_VALUE >> clz(buckets);
  return 1 + ((hash & mask) < buckets ? hash & mask : hash & (mask >> 1));
}

function bucketFor(table: Field, slot: u32): u32 {
  return bucketOf(table === Field.ById ? hashOfId(idOf(slot)) : fieldOf(slot, Field.ContentHash));
}

function firstIn(table: Field, hash: u32): u32 {
  return rootField(Root.UsedSlots) === 0 ? NONE : fieldOf(bucketOf(hash), table);
}

function nextIn(table: Field, slot: u32): u32 {
  return fieldOf(slot, table + 4);
}

export function addToTable(table: Field, slot: u32): void {
  const bucket = bucketFor(table, slot);
  setField(slot, table + 4, fieldOf(bucket, table));
  setField(bucket, table, slot);
}

export function removeFromTable(table: Field, slot: u32): void {
  let holder = bucketFor(table, slot);
  let field: u32 = table;
  while (fieldOf(holder, field) !== slot) {
    holder = fieldOf(holder, field);
    field = table + 4;
  }
  setField(holder, field, nextIn(table, slot));
}

/** Adds a bucket, and splits an older one into it. Call it when `Root.UsedSlots` has grown by one. */
export function growTable(table: Field): void {
  const added = rootField(Root.UsedSlots) - 1;
  if (added === 0) return;
  const parent = 1 + added - (1 << (31 - clz(added)));
  let slot = fieldOf(parent, table);
  setField(parent, table, NONE);
  while (slot !== NONE) {
    const next = nextIn(table, slot);
    addToTable(table, slot);
    slot = next;
  }
}

export function findSlotById(id: f64): u32 {
  let slot = firstIn(Field.ById, hashOfId(id));
  while (slot !== NONE && idOf(slot) !== id) slot = nextIn(Field.ById, slot);
  return slot;
}

/** The node whose vector equals `vector`, or none. */
export function findNodeByVector(vector: u32, hash: u32): u32 {
  let node = firstIn(Field.ByContent, hash);
  while (
    node !== NONE &&
    !(fieldOf(node, Field.ContentHash) === hash && areEqual(vector, nodeFloats(node, decodedFirst)))
  ) {
    node = nextIn(Field.ByContent, node);
  }
  return node;
}
