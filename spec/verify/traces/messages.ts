// What the observer and its processes say to each other.
export type RunName = "main" | "fork";
export type EffectName = "reserve" | "charge" | "email";
export type AskName = "approve" | "confirm";
export type Answer = "yes" | "no";

export type FromWorker =
  | { readonly is: "call"; readonly id: number; readonly op: EffectName; readonly key: string }
  | { readonly is: "lookup"; readonly id: number; readonly key: string }
  | { readonly is: "freezing" };

export type Reply = "done" | "declined" | "lost" | "freeze" | "happened" | "nothing";

export interface ToWorker {
  readonly id: number;
  readonly reply: Reply;
}

/** A racer opens the store and says "ready"; on "go" it answers, and says the outcome. */
export type ToRacer =
  { readonly store: string; readonly run: RunName; readonly ask: AskName; readonly value: Answer } | "go";
