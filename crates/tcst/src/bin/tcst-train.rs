//! `tcst train` under its own name.

fn main() -> std::process::ExitCode {
    tcst::train_main()
}
