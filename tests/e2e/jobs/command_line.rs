use crate::support::Shell;

fn with_inputs() -> Shell {
    let shell = Shell::new();
    shell.file("x.txt", "3 4").file("y.txt", "1 1");
    shell.ok("blas copy x.txt --dtype float32 --out x.npy");
    shell.ok("blas copy y.txt --dtype float32 --out y.npy");
    shell
}

#[test]
fn the_documented_job_file_runs() {
    let (page, shell) = (include_str!("../../../docs/jobs.md"), with_inputs());
    shell.file("fit.toml", page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap());
    let id = shell.ok("job submit fit.toml --wait");
    assert_eq!(
        shell.ok(&format!("job fetch {id} --out results")),
        "results/y.npy results/length.npy"
    );
    assert_eq!(
        [shell.ok("blas copy results/y.npy"), shell.ok(&format!("job fetch {id} length --out -"))],
        ["16 21", "5"]
    );
    assert!(shell.ok(&format!("job show {id}")).contains("{\"dot\":{\"value\":{\"real\":132.0}}}"));
    assert!(shell.ok("job list --state succeeded --limit 5000").contains(&id));
    assert_eq!(shell.ok(&format!("job cancel {id}")), "succeeded");
    shell.ok(&format!("job delete {id}"));
    shell.fails(&format!("job wait {id}"), "UNKNOWN_JOB");
}

#[test]
fn the_documented_loop_runs_until_its_test_passes() {
    let (page, shell) = (include_str!("../../../docs/graphs.md"), with_inputs());
    shell.file("halve.toml", page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap());
    let id = shell.ok("job submit halve.toml --wait");
    assert_eq!(shell.ok(&format!("job fetch {id} x --out -")), "0.375 0.5");
    assert!(
        shell
            .ok(&format!("job show {id}"))
            .contains(r#""iterations":"3","value":0.625,"stopReason":"STOP_REASON_CONVERGED""#)
    );
}

#[test]
fn a_mistake_in_a_job_file_is_named() {
    let shell = with_inputs();
    for (step, cause) in [
        ("op = 'axpee'", "line 3: there is no op \"axpee\""),
        ("op = 'scal'\nalpha = 2\nx = 'z'", "x: there is no input or buffer named \"z\""),
        ("op = 'scal'\nalfa = 2", "no \"alfa\" here, only n, alpha, x"),
        ("op = 'scal'\nrepeat = 0", "repeat must be"),
        ("steps = [{ op = 'scal', x = 'z' }]", "its step 1: x: there is no input"),
        ("steps = [{ steps = [] }]", "a loop cannot hold another"),
        ("x = 'x'", "it needs an op"),
        ("kernel = 'k'\nfile = 'none.cl'\nglobal = [1]", "none.cl"),
    ] {
        shell
            .file("job.toml", format!("inputs.x = 'x.npy'\n\n[[steps]]\n{step}"))
            .fails("job submit job.toml", cause);
    }
    shell.file("job.toml", "inputs.x = 'x.npy'\n[[steps]]\nop = 'scal'\nx = 'x'");
    let id = shell.ok("job submit job.toml");
    shell.fails(&format!("job wait {id}"), "failed at command 1 (Scal): alpha is required");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_job_file_runs_kernels() {
    let (shell, file) = (with_inputs(), if crate::kernels::is_cuda() { "k.cu" } else { "k.cl" });
    shell.file(
        file,
        crate::kernels::source("KERNEL add(GLOBAL float* x, float a) { x[ID(0)] += a; }"),
    );
    shell.file("job.toml", format!("inputs.x = 'x.npy'\noutputs = ['x']\n[[steps]]\nfile = '{file}'\nkernel = 'add'\nglobal = [2]\nargs = ['x', 'float32:0.5']\nrepeat = 3"));
    assert_eq!(
        shell.ok(&format!("job fetch {} --out -", shell.ok("job submit job.toml --wait"))),
        "4.5 5.5"
    );
}

#[test]
fn a_reader_that_has_gone_leaves_no_work_undone() {
    let shell = with_inputs();
    let inputs = "inputs = { x = 'x.npy', y = 'y.npy' }\noutputs = ['x', 'y']\n[[steps]]\nop = 'scal'\nx = 'x'";
    assert!(!shell.file("bad.toml", inputs).unread("job submit bad.toml --wait"));
    let id =
        shell.file("good.toml", format!("{inputs}\nalpha = 2")).ok("job submit good.toml --wait");
    assert!(shell.unread(&format!("job fetch {id} --out results")));
    assert_eq!(shell.ok("blas dot results/x.npy results/y.npy"), "14");
}

#[test]
fn the_documented_sweep_runs_and_feeds_the_next_job() {
    let shell = with_inputs();
    let examples = include_str!("../../../docs/sweeps.md").split("```toml\n").skip(1);
    for (name, text) in ["scale.toml", "total.toml"].into_iter().zip(examples) {
        shell.file(name, text.split("```").next().unwrap());
    }
    let sweep = shell.ok("job submit scale.toml --label sweep=7");
    let total = shell.ok(&format!("job submit total.toml --input all={sweep}:x --wait"));
    assert_eq!(shell.ok(&format!("job fetch {total} --out -")), "24.5");
    assert!(
        shell.ok("job list --label sweep=7 --state succeeded,failed").contains("scale rate=0.5")
    );
    shell.ok("job wait --label sweep=7");
    shell.ok("job fetch --label sweep=7 --output x --out results");
    assert_eq!(shell.ok(&format!("blas copy results/{sweep}-2/x.npy")), "6 8");
    assert_eq!(shell.ok("job cancel --label sweep=7"), "0 cancelled");
    assert!(shell.ok("job shares").contains("anonymous"));

    shell.fails(&format!("job fetch {sweep} --out x.npy"), "give --out a folder");
    shell.fails(&format!("job show {sweep}"), "that is a sweep");
    shell.fails("job cancel", "give an ID, or --label");
    shell.fails("job cancel --tenant=", "needs a name");
    shell.fails("job cancel --label a=1 --label a=2", "two values");
    shell.fails("job submit scale.toml --after none", "UNKNOWN_JOB");
    assert_eq!(shell.ok(&format!("job delete {sweep}")), "3 deleted");
    shell.fails(&format!("job wait {sweep}"), "UNKNOWN_JOB");
    shell.fails("job wait --label sweep=7", "no job matches");
}

#[test]
fn a_mistake_in_a_sweep_or_a_source_is_named() {
    let shell = with_inputs();
    let step = "[[steps]]\nop = 'scal'\nx = 'x'\nalpha = 'a'";
    for (line, cause) in [
        ("sweep.a = { type = 'float32' }", "sweep.a: give either values, or from and to"),
        ("sweep.a = { type = 'float32', values = [1], to = 2 }", "give either"),
        ("sweep.a = { type = 'float32', values = ['1'] }", "is not a float"),
        ("sweep.a = { type = 'int64', values = [9007199254740993] }", "up to 2^53"),
        ("sweep.a = { type = 'int8', from = 0, to = 200 }", "parameter a: 128"),
        ("sweep.a = { type = 'int64', from = 0, to = 9000000000000000000 }", "1 to 10000 values"),
        ("sweep.a = { type = 'int8', from = 2, to = 1 }", "1 to 10000 values"),
        ("sweep.x = { type = 'int8', values = [1] }", "sweep.x: x is more than one"),
        ("inputs.a = { output = 'x' }", "inputs.a: give a file,"),
        ("inputs.a = { published = 'none' }", "nothing is published as \"none\""),
    ] {
        shell.file("job.toml", format!("inputs.x = 'x.npy'\n{line}\n{step}"));
        shell.fails("job submit job.toml", cause);
    }
    shell.file(
        "job.toml",
        format!(
            "inputs.x = 'x.npy'\nsweep.a = {{ type = 'int8', from = 0, to = 4, step = 2 }}\n{step}"
        ),
    );
    let sweep = shell.ok("job submit job.toml");
    shell.fails(&format!("job wait {sweep}"), "(job a=4): failed at command 1 (Scal)");
    shell.fails(&format!("job fetch {sweep} --out results"), "3 of 3 jobs have not succeeded");
}
