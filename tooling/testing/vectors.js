// Seeded vectors, for tests and benchmarks.
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { mersenne } from "pure-rand/generator/mersenne";

/** Random numbers and vectors that a seed repeats. */
export function dice(seed) {
  const generator = mersenne(seed);
  const uniform = () => uniformFloat64(generator);
  const normal = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
  return {
    uniform,
    normal,
    below: (bound) => Math.floor(uniform() * bound),
    vector: (dimensions) => new Float32Array(dimensions).map(normal),
    near: (vector, spread) => vector.map((value) => value + spread * normal()),
  };
}
