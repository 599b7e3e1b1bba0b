import type { Host } from "./host.js";

/** Lets one waiter sleep until something happens. A notification with no waiter is kept for the next one. */
export class Notifier {
  private notified = false;
  private wake?: (notified: boolean) => void;

  constructor(private readonly host: Host) {}

  readonly notify = (): void => {
    if (this.wake) this.wake(true);
    else this.notified = true;
  };

  /** Resolves to false if `ms` passed first. */
  wait(ms = Infinity): Promise<boolean> {
    if (this.notified) {
      this.notified = false;
      return Promise.resolve(true);
    }
    return new Promise((resolve) => {
      const end = (notified: boolean) => {
        this.wake = undefined;
        callOff?.();
        resolve(notified);
      };
      const callOff = ms === Infinity ? undefined : this.host.after(ms, () => end(false));
      this.wake = end;
    });
  }
}
