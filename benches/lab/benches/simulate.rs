//! Runs each case of the suite named by `SHOAL_LAB_SUITE` under callgrind. Start it with
//! `scripts/lab`.

use iai_callgrind::{
    Bench, BinaryBenchmark, BinaryBenchmarkConfig, Callgrind, Command, EntryPoint,
    binary_benchmark_group, main,
};
use shoal_ecs_lab::Suite;
use shoal_lab::valgrind::GLIBC_TUNABLES;

fn every_case() -> BinaryBenchmark {
    let name = std::env::var("SHOAL_LAB_SUITE").unwrap_or_else(|_| Suite::Limits.name().into());
    let suite = Suite::named(&name).unwrap_or_else(|| panic!("there is no suite `{name}`"));
    let mut callgrind = Callgrind::with_args(suite.caches().options());
    callgrind.entry_point(EntryPoint::Custom("*::counted".into()));
    let (variable, tunables) = GLIBC_TUNABLES;
    let mut benchmark = BinaryBenchmark::new("case");
    benchmark.config(BinaryBenchmarkConfig::default().env(variable, tunables).tool(callgrind));
    for index in (0..suite.cases().len()).map(|index| index.to_string()) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_trial"));
        benchmark.bench(Bench::new(format!("n{index}")).command(command.args([&name, &index])));
    }
    benchmark
}

binary_benchmark_group!(
    name = lab;
    benchmarks = |group: &mut BinaryBenchmarkGroup| group.binary_benchmark(every_case())
);
main!(binary_benchmark_groups = lab);
