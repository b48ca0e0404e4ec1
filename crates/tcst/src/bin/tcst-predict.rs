//! `tcst predict` under its own name.

fn main() -> std::process::ExitCode {
    tcst::predict_main()
}
