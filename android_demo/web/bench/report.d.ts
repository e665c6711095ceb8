// The parts of bench_device's JSON that the app fills in. docs/bench-device.md describes it.

import type { Precision } from "../runtime/preset.js";

export interface Configuration {
  engine: string;
  precision: Precision;
  threads: number;
}

export interface Spread {
  mean: number;
  p50: number;
  p90: number;
  p99: number;
}

export interface Row {
  configuration: Configuration;
  status: "ok" | "unavailable" | "failed";
  reason?: string;
  adapter?: string;
  software?: boolean;
  timings?: {
    load_ms: number;
    first_ms: number;
    queries: number;
    total_ms: Spread;
    stages_ms: Record<string, Spread>;
  };
  agreement?: { answers: number; conflicts: number; cosine: number };
}

export interface Window {
  seconds: number;
  mean_ms: number;
}
