/** The database's clock, carried on between replies by this machine's monotonic timer. Its wall clock is never read. */
export class Clock {
  private offset = -Infinity;

  now(): number {
    return Math.floor(performance.now() + this.offset);
  }

  /**
   * The database read `time` at some moment between `sentAt` and now. The offset moves only as far as that proves it
   * wrong, so a reply that lay unread, in a frozen process say, does not set the clock back.
   */
  observe(time: number, sentAt: number): void {
    this.offset = Math.min(Math.max(this.offset, time - performance.now()), time + 1 - sentAt);
  }
}
