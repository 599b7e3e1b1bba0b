import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { needs } from "./needs.js";

const executablePath =
  process.env.CHROMIUM_PATH ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find((path) => existsSync(path));

export const hasBrowser = () =>
  needs("Chromium", executablePath !== undefined, "Install it (apt-get install chromium) or set CHROMIUM_PATH.");

export const launchBrowser = () =>
  chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
