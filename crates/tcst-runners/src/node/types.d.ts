// The types of `executor/wire.rs`, for the type checker.

export interface Config {
  pid: number;
  directory: string;
  is_wrapper: boolean;
  is_auxiliary: boolean;
  fail_fast: boolean;
  coverage_part_directory: string | null;
  earlier_coverage_parts: string[];
}

export type Request = { run_units: number[] } | { finish: { is_partial: boolean } } | "cancel";

export interface Unit {
  selector: string;
  phase?: number;
  requires?: number[];
  fixtures?: number[];
}

export interface Traits {
  granularity: "test" | "file";
  batch_mode: "single" | "in_process";
  order_scope: "none" | "suite";
  is_filtered: boolean;
  worker_count?: number;
  suite_check?: "none" | "mergeable" | "unavoidable";
}

export type Outcome = "pass" | "fail" | "flaky" | "skip";

export interface Result {
  unit?: number;
  selector?: string;
  class?: string;
  name?: string;
  outcome: Outcome;
  milliseconds?: number | null;
  message?: string;
}

export type RunErrorKind = "load" | "execution" | "suite_check";

/** An object of the runner. Its private members differ between the supported versions. */
export type RunnerObject = any;
