import { resource } from "onceward";

export const embedderVersion = "all-MiniLM-L6-v2.q8";

/** The model is downloaded at the first call (23 MB), and then cached. */
let extractor: ReturnType<typeof loadModel> | undefined;

async function loadModel() {
  process.env.ORT_DISABLE_TELEMETRY ??= "1";
  const { pipeline } = await import("@huggingface/transformers");
  return pipeline("feature-extraction", "Xenova/all-MiniLM-L6-v2", { dtype: "q8" });
}

export async function embed(texts: string[]): Promise<number[][]> {
  extractor ??= loadModel();
  return (await (await extractor)(texts, { pooling: "mean", normalize: true })).tolist();
}

export const embedder = resource("embedder", {
  resolve: () => ({ version: embedderVersion }),
  load: (version) => (version === embedderVersion ? embed : undefined),
});
