export function adder({ memory, work }) {
  for (let done = 0; done < 1000; done++) work(() => memory.counter[0]++);
}
