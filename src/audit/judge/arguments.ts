/** The arguments that a framework or an unseen caller passes to a function. */
import { instantiate } from "../flow/classes.js";
import { evaluate } from "../flow/expressions.js";
import { Frame } from "../flow/frame.js";
import type { Arguments, Class, Closure, GraphNode, Value } from "../flow/values.js";
import { only, opaque, positional, union } from "../flow/values.js";
import { graphStore } from "../libraries/environment.js";
import { workflowContext } from "../libraries/onceward.js";
import { dotted, type Parameter, spelling } from "../syntax/tree.js";

export type Caller = GraphNode["role"] | "server" | "request" | "unseen";

export function argumentsFor(frame: Frame, closure: Closure, caller: Caller): Arguments {
  const skipped =
    (closure.self && closure.code.site.file.language === "python" ? 1 : 0) + (closure.preset?.list.length ?? 0);
  const parameters = closure.code.parameters().slice(skipped);
  const open = parameters.filter(({ name, rest }) => !rest && !closure.preset?.named.has(name));
  const home = new Frame(frame.flow, frame.flow.scope(closure.scope.file, closure.scope));
  return positional(...open.map((parameter, index) => valueFor(home, closure, parameter, index, caller)));
}

function valueFor(home: Frame, closure: Closure, parameter: Parameter, index: number, caller: Caller): Value {
  const { type = "", fallback } = parameter;
  const name = parameter.name || "argument";
  const inGraph = caller !== "request" && caller !== "unseen";
  if (caller === "workflow") return index === 0 ? [workflowContext] : [opaque("state", "input")];
  if (/\b(BaseStore|InjectedStore)\b/.test(type) || (inGraph && name === "store" && !fallback)) return [graphStore];
  if (/RunnableConfig|Runtime\b/.test(type) || caller === "server" || (inGraph && /^_?(config|runtime)$/.test(name))) {
    return [opaque("config", parameter.name || "config")];
  }
  if (inGraph && !home.python && index === 1 && name !== "handler")
    return [opaque("config", parameter.name || "config")];
  if (inGraph && (name === "state" || (index === 0 && caller !== "tool")))
    return [opaque("state", parameter.name || "state")];
  const preset = fallback ? evaluate(home, fallback) : [];
  if (inGraph) return union([opaque("output", name)], preset);
  if (fallback && spelling(fallback) === "Depends" && preset.length > 0) return preset;
  if (caller === "request") return union([opaque("request", name)], preset);
  const service = only(evaluate(home, dotted(/^["']?([\w.]*)/.exec(type)?.[1] ?? "")), "class");
  const instances = home.flow.stack.length < 3 ? service.flatMap((each) => each.instances.slice(-1)) : [];
  return union([opaque("caller", name, closure.code)], preset, instances);
}

/** The objects that a class's methods may be called on; one is made up if the project makes none. */
export function instancesOf(frame: Frame, of: Class, initialiser: Closure | undefined): Value {
  if (of.instances.length > 0) return of.instances.slice(-3);
  const wasCalled = initialiser && frame.flow.called.has(initialiser.code);
  const made = instantiate(
    frame,
    of,
    initialiser ? argumentsFor(frame, initialiser, "unseen") : positional(),
    of.code.site,
  );
  if (initialiser && !wasCalled) frame.flow.called.delete(initialiser.code);
  return only(made, "holder");
}
