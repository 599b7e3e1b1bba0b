import type { Host } from "./host.js";

/** Lets one waiter sleep until something happens. A ring with no waiter is kept for the next one. */
export class Bell {
  private rung = false;
  private wake?: () => void;

  constructor(private readonly host: Host) {}

  readonly ring = (): void => {
    if (this.wake) this.wake();
    else this.rung = true;
  };

  /** Resolves to false if `ms` passed first. */
  wait(ms = Infinity): Promise<boolean> {
    if (this.rung) {
      this.rung = false;
      return Promise.resolve(true);
    }
    return new Promise((resolve) => {
      const end = (rung: boolean) => {
        this.wake = undefined;
        callOff?.();
        resolve(rung);
      };
      const callOff = ms === Infinity ? undefined : this.host.after(ms, () => end(false));
      this.wake = () => end(true);
    });
  }
}
