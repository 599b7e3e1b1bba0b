import { OncewardError, quote } from "../../core/errors.js";
import { splitOpId } from "../../core/ids.js";
import type { Digest, RecordOf, Value } from "../../core/records.js";
import type { Op } from "../../core/state.js";
import { checkName, invalidArgument } from "../arguments.js";
import { cancelChild, childId, childStart, latestOf, outcomeForParent } from "../family.js";
import { RunLog } from "../log/run-log.js";
import type { Codec } from "../values/codec.js";
import { encodeChecked } from "../values/schemas.js";
import { isWorkflow, type Workflow } from "../workflow/workflow.js";
import { derivedNonce } from "./keys.js";
import { type Delivery, deliverResult, type Operation, type Owner, type Subject } from "./operation.js";

const inputOf = (workflow: string) => ({ what: `The input of ${quote(workflow)}`, code: "invalid-input" });

/** A fan-out makes all its calls in one turn of the event loop, so a call does only what cannot wait. */
export class Child implements Operation, Subject {
  readonly kind = "child";
  readonly subject: Subject = this;
  uniqueDigest?: () => Digest;
  private readonly definition?: Workflow;
  private readonly workflow: string;
  private readonly given: Value;
  private knownDigest?: Digest;

  constructor(
    private readonly codec: Codec,
    target: Workflow | string,
    input: unknown,
  ) {
    if (isWorkflow(target)) this.definition = target;
    else if (typeof target !== "string")
      throw invalidArgument(
        "The second argument of ctx.child(name, workflow, input)",
        "a workflow or its name",
        target,
      );
    this.workflow = this.definition?.name ?? checkName("A child's workflow", target);
    this.given = codec.encode(input, inputOf(this.workflow).what);
    if (!codec.isExact(this.given)) this.knownDigest = codec.digest(input);
  }

  get digest(): Digest {
    this.knownDigest ??= this.codec.digest(this.codec.decode(this.given));
    return this.knownDigest;
  }

  mismatch({ opening }: Op): string | undefined {
    const recorded = (opening as RecordOf<"child">).workflow;
    if (recorded === this.workflow) return undefined;
    return `was a run of ${quote(recorded)}, but the code now starts ${quote(this.workflow)}`;
  }

  /** This is done again on each replay, in case a crash came between the parent's record and the child's first. */
  async perform(owner: Owner, op: string): Promise<unknown> {
    const { env, journal, starter } = owner;
    if (this.definition) starter.learn(this.definition, owner.workflow);
    if (!journal.state.ops.has(op)) await this.spawn(owner, op);
    const record = journal.state.ops.get(op)?.opening;
    if (record?.type !== "child" || journal.state.end) return;

    const head = await latestOf(env, record.id);
    if (!head) {
      const log = new RunLog(record.id);
      if ((await starter.start(log, childStart(env, journal.state, record))) === "created") return;
    }
    const found = head ?? (await latestOf(env, record.id));
    if (found && found.parent !== journal.state.id) {
      const message = `The id ${quote(record.id)} of this child belongs to another run. Give the child another name.`;
      const value = this.codec.encode(new OncewardError("run-conflict", message, { run: record.id }));
      return owner.submit({ type: "return", op, ok: false, value, pins: [] });
    }
    const ended = found && ["done", "failed", "cancelled"].includes(found.status);
    const outcome = ended && outcomeForParent(this.codec, (await env.logs.load(found.id)).state);
    if (outcome) return owner.submit(outcome);
  }

  close(owner: Owner, op: string): Promise<void> {
    return cancelChild(owner.env, owner.journal.state, op);
  }

  deliver(op: Op): Delivery | Promise<Delivery> {
    return deliverResult(this.codec, op, this.definition?.result);
  }

  private async spawn(owner: Owner, op: string): Promise<void> {
    const { codec, definition, workflow, given, digest } = this;
    const { state } = owner.journal;
    // An input that does not fit is passed on as it is. The child then fails on it, and that is recorded.
    const fitting =
      definition?.input &&
      (await encodeChecked(codec, definition.input, codec.decode(given), inputOf(workflow)).catch(() => {}));
    const [value, checked] = fitting ? [fitting, true as const] : [given];
    const id = childId(state.id, op);
    const nonce = derivedNonce(state, splitOpId(op)[0], this.uniqueDigest?.() as Digest);
    const { isolation } = owner.workflow;
    await owner.submit({ type: "spawn", op, id, nonce, checked, workflow, value, digest, isolation });
  }
}
