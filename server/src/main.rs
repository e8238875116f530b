fn main() -> std::process::ExitCode {
    patchbench_server::main()
}
