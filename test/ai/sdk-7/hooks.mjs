// `node --import` this, and "ai" is version 7.
import { registerHooks } from "node:module";

registerHooks({ resolve: (specifier, context, next) => next(specifier.replace(/^ai(?=\/|$)/, "ai-7"), context) });
