/** By nearest rank, so it is always a value that was measured. */
export function percentile(values, fraction) {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(values.length * fraction) - 1)];
}

export const median = (values) => percentile(values, 0.5);
