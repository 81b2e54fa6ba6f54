//! The commands as grpcurl would write them, and what the server refuses.

use std::time::Duration;

use remgpu_client::proto::v1::{self, array_service_client::ArrayServiceClient};
use remgpu_client::{Blocking, ErrorReason, Location};
use serde_json::{Value, json};

use crate::support::{Raw, gpu, ok, reason_of};

async fn evaluate(raw: &Raw, request: Value) -> Result<(), tonic::Status> {
    let request: v1::EvaluateRequest = raw.request(request);
    ArrayServiceClient::new(raw.channel.clone()).evaluate(request).await.map(drop)
}

async fn with_buffers() -> Raw {
    let raw = Raw::open().await;
    let float32 = "DATA_TYPE_FLOAT32";
    raw.allocate(
        json!({"handle": 1, "type": float32, "shape": [2, 3], "values": [1, 2, 3, 4, 5, 6]}),
    )
    .await;
    raw.allocate(json!({"handle": 2, "type": float32, "values": [10, 20, 30]})).await;
    raw.allocate(json!({"handle": 3, "type": "DATA_TYPE_BOOL", "shape": [2]})).await;
    raw
}

#[tokio::test]
async fn one_operation_needs_few_fields() {
    let raw = with_buffers().await;
    let add = json!({"apply": {"function": "ARRAY_FUNCTION_ADD", "arguments": [0, 1]}});
    let steps = json!([{"load": {"buffer": 1}}, {"load": {"buffer": 2}}, add]);
    evaluate(&raw, json!({"steps": steps, "outputs": [{"array": {"buffer": 1}}]})).await.unwrap();
    assert_eq!(raw.read(1).await.unwrap(), [11.0, 22.0, 33.0, 14.0, 25.0, 36.0]);

    let limit = json!({"literal": {"type": "DATA_TYPE_FLOAT32", "number": {"real": 35}}});
    let above = json!({"apply": {"function": "ARRAY_FUNCTION_GREATER", "arguments": [0, 1]}});
    let any = json!({"array": {"buffer": 3}, "reduction": "ARRAY_REDUCTION_MAX"});
    let request =
        json!({"steps": [{"load": {"buffer": 1}}, limit, above], "outputs": [any], "axes": [1]});
    evaluate(&raw, request).await.unwrap();
    assert_eq!(raw.read(3).await.unwrap(), [0.0, 1.0]);
}

#[test]
fn a_new_buffer_shows_nothing_old_whatever_first_writes_it() {
    first_writes::<43>();
    first_writes::<{ (1 << 18) + 3 }>();
}

fn first_writes<const COUNT: u64>() {
    let gpu = gpu();
    let sevens = json!({"literal": {"type": "DATA_TYPE_FLOAT32", "number": {"real": 7}}});
    for (mut output, reads_itself, written) in [
        (json!({}), false, COUNT),
        (json!({}), true, 0),
        (json!({"shape": [COUNT - 5]}), false, COUNT - 5),
        (json!({"shape": [COUNT - 5], "offset": 5}), false, COUNT - 5),
        (json!({"shape": [COUNT / 2], "strides": [2]}), false, COUNT / 2),
    ] {
        // The next buffer takes this one's memory from the cache, and so waits for no answer.
        let length = usize::try_from(COUNT).unwrap();
        drop(ok(gpu.upload(&vec![9f32; length])));
        ok(gpu.synchronize());
        let fresh = ok(gpu.zeros::<f32>(length));
        output["buffer"] = fresh.handle().into();
        let step = if reads_itself { json!({"load": output}) } else { sevens.clone() };
        let request: v1::EvaluateRequest =
            Raw::message(json!({"steps": [step], "outputs": [{"array": output}]}));
        ok(gpu.raw().send(request));
        let found = ok(gpu.download(&fresh));
        let count = |value| found.iter().filter(|&&each| each == value).count() as u64;
        assert_eq!([count(7.0), count(0.0)], [written, COUNT - written], "{output}");
    }
}

#[test]
fn memory_that_changes_hands_within_a_queue_keeps_results_and_shows_nothing_old()
-> remgpu_client::Result<()> {
    let gpu = gpu();
    let mut total = ok(gpu.array(&[0f32; 1000], &[1000]));
    // All these sizes are rounded up to the same, and nothing here waits.
    let mut longer = Vec::new();
    for step in 1..=300 {
        total = (&total + step)?;
        total.elements()?;
        if step % 7 == 0 {
            longer.push(ok(gpu.zeros::<f32>(1024)));
            // So that the cache has a block for the next of these.
            drop(ok(gpu.upload(&[9f32; 1024])));
        }
    }
    assert!(ok(total.to_vec::<f32>()) == [45_150.0; 1000]);
    for zeros in &longer {
        assert!(ok(gpu.download(zeros)) == [0.0; 1024]);
    }
    Ok(())
}

#[test]
fn an_expression_that_has_passed_is_checked_again_for_other_buffers() {
    let gpu = gpu();
    let negate = |from: u64, to: u64| {
        let reversed = json!({"buffer": from, "offset": 2, "shape": [3], "strides": [-1]});
        let apply = json!({"apply": {"function": "ARRAY_FUNCTION_NEGATIVE", "arguments": [0]}});
        let output = json!({"array": {"buffer": to, "shape": [3]}});
        let request: v1::EvaluateRequest =
            Raw::message(json!({"steps": [{"load": reversed}, apply], "outputs": [output]}));
        gpu.raw().call(request).wait().map(drop).map_err(|error| error.reason().unwrap())
    };
    let [x, y, other_x, other_y, published] =
        [[1f32, 2.0, 3.0], [0.0; 3], [4.0, 5.0, 6.0], [0.0; 3], [0.0; 3]]
            .map(|values| ok(gpu.upload(&values)));
    assert_eq!(negate(x.handle(), y.handle()), Ok(()));
    assert_eq!(negate(other_x.handle(), other_y.handle()), Ok(()));
    assert_eq!(ok(gpu.download(&y)), [-3.0, -2.0, -1.0]);
    assert_eq!(ok(gpu.download(&other_y)), [-6.0, -5.0, -4.0]);

    let short = ok(gpu.zeros::<f32>(2));
    let on_host = ok(gpu.zeros_in::<f32>(Location::Host, &[3]));
    let same_memory = ok(gpu.alias::<f32>(&x, 0, &[3]));
    ok(gpu.publish(&published, "checked again", Duration::from_secs(60)));
    for (to, reason) in [
        (&short, ErrorReason::OutOfBounds),
        (&on_host, ErrorReason::WrongLocation),
        (&same_memory, ErrorReason::Overlap),
        (&published, ErrorReason::ReadOnly),
    ] {
        assert_eq!(negate(x.handle(), to.handle()), Err(reason));
    }
    ok(gpu.delete_published("checked again"));

    let integers = ok(gpu.zeros::<i32>(3));
    assert_eq!(negate(x.handle(), integers.handle()), Ok(()));
    assert_eq!(ok(gpu.download(&integers)), [-3, -2, -1]);
    let long = ok(gpu.upload(&[0f32, 0.0, 0.0, 7.0, 8.0, 9.0]));
    let end = ok(gpu.alias::<f32>(&long, 12, &[3]));
    assert_eq!(negate(end.handle(), y.handle()), Ok(()));
    assert_eq!(ok(gpu.download(&y)), [-9.0, -8.0, -7.0]);
}

#[tokio::test]
async fn a_bad_expression_says_why() {
    let raw = with_buffers().await;
    let load = |array: Value| json!({"load": array});
    let row = load(json!({"buffer": 2}));
    let apply = |function: &str, arguments: Value| json!({"apply": {"function": format!("ARRAY_FUNCTION_{function}"), "arguments": arguments}});
    let many: Vec<_> = (0..20)
        .map(|step| load(json!({"buffer": 1, "offset": step % 4, "shape": [3], "strides": [0]})))
        .collect();
    let long: Vec<_> = [row.clone()]
        .into_iter()
        .chain((0..40).map(|step| apply("LOG_ADD_EXP", json!([step, 0]))))
        .chain((40..80).map(|step| apply("REMAINDER", json!([step, 0]))))
        .collect();
    for (steps, reason, text) in [
        (
            json!([load(json!({"buffer": 1, "shape": [3], "strides": [-1]}))]),
            "OUT_OF_BOUNDS",
            "element -2",
        ),
        (
            json!([load(json!({"buffer": 1, "shape": [3], "strides": [3]}))]),
            "OUT_OF_BOUNDS",
            "has 6",
        ),
        (json!([load(json!({"buffer": 2, "offset": 2, "strides": [-1]}))]), "OVERLAP", "meets"),
        (json!([load(json!({"buffer": 1}))]), "LENGTH_MISMATCH", "must have the shape [2, 3]"),
        (json!([row, apply("ADD", json!([0, 1]))]), "INVALID_VALUE", "steps[1]: it names step 1"),
        (json!([row, apply("ADD", json!([0]))]), "LENGTH_MISMATCH", "takes 2 arguments"),
        (json!([row, apply("XOR", json!([0, 0]))]), "TYPE_MISMATCH", "does not take float32"),
        (json!([row, {"position": 0}, apply("ADD", json!([0, 1]))]), "TYPE_MISMATCH", "int64"),
        (
            json!([{"position": 0}, {"gather": {"array": {"buffer": 3}, "indices": [0]}}]),
            "OUT_OF_BOUNDS",
            "index 2",
        ),
        (json!(long), "LIMIT_EXCEEDED", "words of code"),
        (
            json!(many.iter().cycle().take(257).collect::<Vec<_>>()),
            "LIMIT_EXCEEDED",
            "steps is 256",
        ),
    ] {
        let status = evaluate(&raw, json!({"steps": steps, "outputs": [{"array": {"buffer": 2}}]}))
            .await
            .unwrap_err();
        assert!(status.message().contains(text), "{status}");
        assert_eq!(reason_of::<()>(Err(status)).name(), reason);
    }
}
