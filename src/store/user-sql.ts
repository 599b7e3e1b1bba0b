// What every store refuses of the SQL that a user runs in a transaction.
import { OncewardError } from "../core/errors.js";

const commentsAndGaps = /--[^\n]*|\/\*[\s\S]*?\*\/|;/g;
const control = /^(commit|end|abort|begin|start\s+transaction|prepare\s+transaction|rollback(?!(\s+\w+)?\s+to\b))\b/i;

/** A commit of its own would part the user's writes from the record that says they happened. */
export function refuseTransactionControl(text: string): void {
  if (!control.test(text.replace(commentsAndGaps, " ").trimStart())) return;
  throw new OncewardError("invalid-argument", "Onceward ends this transaction. Throw to roll it back.");
}

export function transactionOver(): OncewardError {
  return new OncewardError("invalid-argument", "This transaction is over. Await each query inside its function.");
}
