import { context, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { workflow } from "onceward";
import { tracing } from "onceward/otel";

export default function define(world) {
  const onEnd = (span) => {
    const { name, attributes, status, parentSpanContext } = span;
    const { traceId, spanId } = span.spanContext();
    void world("span", { name, attributes, status, traceId, spanId, parent: parentSpanContext?.spanId });
  };
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [{ onStart() {}, onEnd }] }));

  const shipping = workflow("shipping", {}, (ctx) => ctx.step("label", () => "private"));
  const refund = workflow("refund", {}, async (ctx) => {
    await ctx.step("assess", () => trace.getTracer("app").startSpan("model").end());
    await ctx.ask("approve", { question: "private" });
    await ctx.effect("pay", ({ key }) => world("pay", key));
    return ctx.child("ship", shipping);
  });
  return { workflows: [refund, shipping], plugins: [tracing()] };
}
