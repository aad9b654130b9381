/** Random numbers and vectors that a seed repeats. */
export function dice(seed: number): {
  uniform(): number;
  normal(): number;
  below(bound: number): number;
  vector(dimensions: number): Float32Array;
  near(vector: Float32Array, spread: number): Float32Array;
};
