fn main() -> std::process::ExitCode {
    patchbench_agent::main()
}
