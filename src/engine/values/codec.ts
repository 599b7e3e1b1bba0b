// Values as text. Plain JSON is stored as JSON. Anything else is `~` and devalue's format, which evaluates nothing.

import { DevalueError, parse, stringify } from "devalue";
import { messageOf, OncewardError, quote } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import type { Digest, Value } from "../../core/records.js";
import { invalidArgument, pastLimit } from "../arguments.js";
import { checksum } from "../hash.js";
import { type ErrorClass, type ErrorData, errorFromData, errorToData } from "./errors.js";
import { isError } from "./is-error.js";

/** How to store instances of a class of yours. */
export interface CustomType<Instance = unknown, Stored = unknown> {
  readonly class: abstract new (...parameters: never[]) => Instance;
  encode(value: Instance): Stored;
  decode(stored: Stored): Instance;
}

export type CustomTypes = Readonly<Record<string, CustomType>>;

type Converters = NonNullable<Parameters<typeof parse>[1]>;

export class Codec {
  private readonly reducers: Converters;
  private readonly revivers: Converters;

  constructor(
    private readonly types: CustomTypes = {},
    private readonly errors: readonly ErrorClass[] = [],
  ) {
    // A reducer says "mine" by returning something truthy, hence the arrays.
    this.reducers = {
      Custom: (value: unknown) => this.reduceCustom(value),
      Error: (value: unknown) => isError(value) && errorToData(value, this.errors),
      Buffer: (value: unknown) => Buffer.isBuffer(value) && [value.toString("base64")],
      // A view of part of a buffer must not bring the rest of that memory into the store.
      Part: (value: unknown) => isPartOfBuffer(value) && [copyOfView(value)],
    };
    this.revivers = {
      Custom: ([name, stored]: [string, unknown]) => this.reviveCustom(name, stored),
      Error: (data: ErrorData) => errorFromData(data, this.errors),
      Buffer: ([base64]: [string]) => Buffer.from(base64, "base64"),
      Part: ([view]: [unknown]) => view,
    };
    for (const [name, type] of Object.entries(types)) {
      if ([type?.class, type?.encode, type?.decode].every((part) => typeof part === "function")) continue;
      throw invalidArgument(`The type ${quote(name)}`, "{ class, encode, decode }", type);
    }
  }

  /** `what` names the value in errors, as in "The result of step …". */
  encode(value: unknown, what = "The value"): Value {
    let text: string;
    try {
      text = isPlainJson(value, 0, undefined) ? JSON.stringify(value) : `~${stringify(value, this.reducers)}`;
    } catch (error) {
      throw encodingError(error, what);
    }
    if (text.length * 3 > limits.valueBytes && Buffer.byteLength(text) > limits.valueBytes) throw tooLarge(what);
    return text;
  }

  decode(text: Value): unknown {
    return this.isExact(text) ? JSON.parse(text) : parse(text.slice(1), this.revivers);
  }

  /** Whether decoding is sure to give back an equal value, with no code of the user's on the way. */
  isExact(text: Value): boolean {
    return text[0] !== "~";
  }

  /** For views: a type that this engine does not know, or cannot decode, shows as `{ $type, value }`. */
  show(text: Value): unknown {
    if (this.isExact(text)) return JSON.parse(text);
    const Custom = ([name, value]: [string, unknown]) => {
      try {
        return this.reviveCustom(name, value);
      } catch {
        return { $type: name, value };
      }
    };
    return parse(text.slice(1), { ...this.revivers, Custom });
  }

  /** Anything can be thrown, and recording it must not fail. */
  encodeThrown(thrown: unknown): Value {
    try {
      return this.encode(thrown);
    } catch {
      return this.encode(new Error(messageOf(thrown).slice(0, 10_000)));
    }
  }

  digest(value: unknown): Digest {
    return checksum(this.canonical(value, []));
  }

  /** Text that ignores the order of keys, keys that are undefined, and whether equal parts are one object. */
  private canonical(value: unknown, ancestors: unknown[]): string {
    if (typeof value !== "object" || value === null) {
      return typeof value === "string" ? JSON.stringify(value) : `${typeof value}:${String(value)}`;
    }
    if (ancestors.includes(value)) return `cycle:${ancestors.indexOf(value)}`;
    const inner = (item: unknown) => this.canonical(item, [...ancestors, value]);
    const custom = this.reduceCustom(value);
    if (custom) return `custom:${inner(custom)}`;
    if (Array.isArray(value)) return `[${value.length}:${Object.values(value).map(inner)}]`;
    if (value instanceof Map) return `map:[${Array.from(value, inner)}]`;
    if (value instanceof Set) return `set:[${Array.from(value, inner)}]`;
    // A stack differs between two processes that mean the same error.
    if (isError(value)) return `error:${inner([value.name, value.message])}`;
    if (Object.prototype.toString.call(value) !== "[object Object]") return this.encode(value);
    const fields = Object.entries(value).filter(([, item]) => item !== undefined);
    return `{${fields.map(([key, item]) => `${JSON.stringify(key)}:${inner(item)}`).sort()}}`;
  }

  private reduceCustom(value: unknown): [string, unknown] | undefined {
    for (const name in this.types) {
      const type = this.types[name] as CustomType;
      if (value instanceof type.class) return [name, type.encode(value)];
    }
    return undefined;
  }

  private reviveCustom(name: string, stored: unknown): unknown {
    if (Object.hasOwn(this.types, name)) return (this.types[name] as CustomType).decode(stored);
    const message = `A stored value has the type ${quote(name)}, which is not registered. Add it to open({ types }).`;
    throw new OncewardError("invalid-state", message, { type: name });
  }
}

/** Whether JSON gives this value back exactly. It walks all of it, to hold every kind of value to the depth limit. */
function isPlainJson(value: unknown, depth: number, seenSoFar: Set<unknown> | undefined): boolean {
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== "object" || value === null) return value === null || /^(string|boolean)$/.test(typeof value);
  if (depth >= limits.valueDepth) throw new RangeError("too deep");
  const seen = seenSoFar ?? new Set();
  if (seen.has(value)) return false;
  seen.add(value);

  const prototype = Object.getPrototypeOf(value);
  const isArray = prototype === Array.prototype;
  let items: Iterable<unknown> = [];
  let plain = false;
  if (isArray || prototype === Object.prototype || prototype === null) {
    const values = Object.values(value);
    items = values;
    plain = isArray ? values.length === (value as unknown[]).length : prototype !== null && !hasSymbolKeys(value);
  } else if (value instanceof Map) items = [...value.keys(), ...value.values()];
  else if (value instanceof Set) items = value;
  for (const item of items) plain = isPlainJson(item, depth + 1, seen) && plain;
  return plain;
}

function hasSymbolKeys(value: object): boolean {
  return Object.getOwnPropertySymbols(value).some((key) => Object.prototype.propertyIsEnumerable.call(value, key));
}

function isPartOfBuffer(value: unknown): value is ArrayBufferView {
  return ArrayBuffer.isView(value) && value.byteLength !== value.buffer.byteLength;
}

function copyOfView(view: ArrayBufferView): ArrayBufferView {
  const View = view.constructor as new (buffer: ArrayBufferLike) => ArrayBufferView;
  return new View(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
}

function tooLarge(what: string): OncewardError {
  return pastLimit(what, "valueBytes", "Keep large data elsewhere, and pass a reference to it.");
}

function encodingError(error: unknown, what: string): OncewardError {
  if (error instanceof RangeError) {
    return /string length/.test(error.message) ? tooLarge(what) : pastLimit(what, "valueDepth", "Flatten it.");
  }
  if (!(error instanceof DevalueError)) {
    return new OncewardError("unstorable-value", `${what} cannot be stored: ${messageOf(error)}`, {}, { cause: error });
  }
  const { value, path } = error;
  const className = typeof value === "object" ? (value as object | null)?.constructor?.name : undefined;
  const [found, advice] =
    value instanceof Promise
      ? ["a promise", "Await it first."]
      : className === undefined
        ? [`a ${typeof value}`, "Keep to data."]
        : className === "Object"
          ? ['an object with a symbol or "__proto__" as a key', "Use other keys, or a Map."]
          : [`an instance of ${className}`, "Turn it into plain data, or register its class in open({ types })."];
  const message = `${what} cannot be stored: ${path ? `the field ${quote(path)}` : "it"} is ${found}. ${advice}`;
  return new OncewardError("unstorable-value", message, { path });
}
