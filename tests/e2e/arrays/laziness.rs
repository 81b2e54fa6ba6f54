//! Putting work off never shows in a result, in a context, a graph or a job.

use remgpu_client::array::{DataType, Function, Order};
use remgpu_client::{Array, Client, ErrorReason, Result, Run};

use super::{numbers, upload, values};
use crate::support::{gpu, ok, options, rejection, shared_options, shared_url};

#[test]
fn a_value_is_computed_before_what_it_reads_changes() -> Result<()> {
    let gpu = gpu();
    let x = upload(&gpu, &[1.0, 2.0, 3.0], &[3]);
    let doubled = (&x * 2)?;
    let further = (&doubled + 1)?;
    doubled.index_axis(0, 0)?.assign(0)?;
    x.assign(x.step_by(0, -1)?)?;
    x.assign((&x + x.index_axis(0, 0)?)?)?;
    assert_eq!(values(&x), [6.0, 5.0, 4.0]);
    assert_eq!(values(&doubled), [0.0, 4.0, 6.0]);
    assert_eq!(values(&further), [3.0, 5.0, 7.0]);
    Ok(())
}

#[test]
fn lazy_and_eager_evaluation_give_the_same_bits() -> Result<()> {
    let gpu = gpu();
    let data = upload(&gpu, &numbers(6_000, 1), &[2, 3_000]);
    for data_type in [DataType::Float16, DataType::Float32, DataType::Complex64] {
        let compute = |step: fn(Result<Array>) -> Result<Array>| {
            let mut x = step((data.t()? / 7)?.convert(data_type))?;
            // Longer than one expression can be.
            for _ in 0..30 {
                x = step(step(step(&x * &x)? / 9)?.sin())?;
                x = step(x + 0.3)?;
            }
            Ok(values(&step(x.sum(&[0]))?.unary(Function::Abs)?))
        };
        let eager = compute(|array| array.and_then(|array| array.elements().map(|_| array)))?;
        assert_eq!(format!("{:?}", compute(|array| array)?), format!("{eager:?}"));
    }
    Ok(())
}

#[test]
fn a_long_sum_stays_within_the_servers_limits() -> Result<()> {
    let gpu = gpu();
    let mut sum = gpu.full(&[2], 0, DataType::Complex128)?;
    for term in 1..=300 {
        sum = (term + sum)?;
    }
    assert_eq!(values(&sum), [45_150.0; 2]);
    Ok(())
}

#[test]
fn an_expression_allocates_only_its_result() -> Result<()> {
    let gpu = gpu();
    let x = upload(&gpu, &numbers(1 << 14, 1), &[1 << 14]);
    let held = || ok(gpu.memory_info()).context.unwrap().alloc_bytes();
    let before = held();
    let result = (((&x * &x)? + 1)?.sqrt()? - (&x / 2)?.sin()?)?;
    assert_eq!(held() - before, 8 << 14);
    assert_eq!(result.shape(), [1 << 14]);
    Ok(())
}

#[test]
fn a_graph_computes_its_named_values_at_each_iteration() -> Result<()> {
    let gpu = gpu();
    let x = upload(&gpu, &[1.0, 2.0], &[2]);
    let first = (&x + 0)?;
    let graph = gpu.new_graph();
    let own = x.on(graph.steps());
    own.assign((&own * 2 + &first)?)?;
    let total = (own.sum(&[0])? * 10)?;
    let graph = ok(graph.build());
    ok(gpu.run_graph(&graph, Run::times(3)));
    assert_eq!(values(&x), [15.0, 30.0]);
    assert_eq!(values(&total.on(&gpu)), [450.0]);
    Ok(())
}

#[test]
fn a_job_has_arrays() -> Result<()> {
    let client = ok(Client::connect(shared_url()));
    let mut job = client.new_job(shared_options());
    let input = job.input_shaped(&[4.0, 2.0, 2.0, 10.0], &[2, 2]);
    let a = job.steps().adopt(input);
    let result =
        (a.cholesky()?.sort(1, Order::Descending)?.0 + a.sum(&[0])?)?.to_buffer::<f64>()?;
    let id = ok(job.output("result", &result).submit()).id;
    ok(client.wait_for_job(&id));
    assert_eq!(ok(client.job_output::<f64>(&id, "result")), [8.0, 12.0, 9.0, 13.0]);
    Ok(())
}

#[test]
fn mistakes_are_refused_at_the_call() -> Result<()> {
    let gpu = gpu();
    let x = upload(&gpu, &[1.0, 2.0, 3.0], &[3]);
    let other = ok(ok(Client::connect(shared_url())).context(options()));
    for (outcome, reason, text) in [
        (&x + x.slice(0, 1..)?, ErrorReason::LengthMismatch, "[3] and [2]"),
        (&x & 1, ErrorReason::TypeMismatch, "and does not take float64"),
        (x.convert(DataType::Int8)? + 300, ErrorReason::InvalidValue, "300 does not fit in int8"),
        (&x + other.arange(3)?, ErrorReason::InvalidValue, "different contexts"),
        (x.sum(&[1]), ErrorReason::InvalidValue, "no axis 1"),
        (x.slice(0, ..0)?.max(&[0]), ErrorReason::InvalidValue, "empty axis"),
        (x.take(&x, 0), ErrorReason::TypeMismatch, "must be an integer"),
    ] {
        let error = outcome.unwrap_err();
        assert_eq!(error.reason(), Some(reason), "{error}");
        assert!(error.to_string().contains(text), "{error}");
    }
    Ok(())
}

#[test]
fn a_bad_index_or_matrix_is_a_later_calls_error_and_changes_nothing() -> Result<()> {
    let gpu = gpu();
    let x = upload(&gpu, &[1.0, 2.0, 2.0, 4.0], &[4]);
    let indices = ok(gpu.array(&[0i32, -5, 1], &[3]));
    x.scatter(std::slice::from_ref(&indices), 9)?;
    let error = remgpu_client::Blocking::wait(gpu.synchronize()).unwrap_err();
    assert!(error.to_string().contains("index -5 is out of bounds for size 4"), "{error}");
    assert_eq!(values(&x), [1.0, 2.0, 2.0, 4.0]);

    x.reshape(&[2, 2])?.solve(&x.slice(0, ..2)?)?;
    assert_eq!(rejection(gpu.synchronize()), ErrorReason::BadMatrix);

    let graph = gpu.new_graph();
    let _chosen = x.on(graph.steps()).take(&indices, 0)?;
    let graph = ok(graph.build());
    assert_eq!(rejection(gpu.run_graph(&graph, Run::times(3))), ErrorReason::OutOfBounds);
    Ok(())
}
