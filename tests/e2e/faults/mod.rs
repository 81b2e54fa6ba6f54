//! Broken networks, devices that are full or failing, and clients that vanish, stall, flood or give up.

mod exhausted_host;
mod failing_driver;
mod fake_device;
mod full_card;
mod greedy;
mod limits;
mod resuming;
mod soak;
mod vanishing;

use remgpu_client::proto::v1;
use remgpu_client::{Buffer, Client, Context};
use tonic::transport::{Channel, Endpoint};

use crate::support::{Server, Teams, eventually, ok};

/// Two tenants. The generated stubs have no token, and so reach `raw` by the Unix socket.
fn two_tenants(raw_settings: &str) -> Teams {
    let user = rustix::process::getuid().as_raw();
    Teams::start(&format!(
        "unix_socket = 'socket'\n[tenants.raw]\nunix_users = [{user}]\n{raw_settings}\n[tenants.other]"
    ))
}

async fn socket(server: &Server) -> Channel {
    Endpoint::from_shared(format!("unix://{}", server.path("socket").display()))
        .unwrap()
        .connect()
        .await
        .unwrap()
}

/// Allocates and waits for the outcome. A small allocation alone may be pipelined.
async fn allocate_now(gpu: &Context, bytes: usize) -> remgpu_client::Result<Buffer<u8>> {
    let buffer = gpu.zeros(bytes).await?;
    gpu.synchronize().await.map(|()| buffer)
}

fn assert_served(gpu: &Context) {
    let x = ok(gpu.upload(&vec![2.0f32; 1 << 20]));
    assert_eq!((ok(gpu.asum(&x)), ok(gpu.download(&x)).len()), (2_097_152.0, 1 << 20));
}

/// Waits until its tenant holds nothing but connections and stored jobs.
fn until_nothing_is_held(client: &Client) {
    let is_free =
        |quota: &v1::Quota| quota.used == 0 || ["connections", "job_data"].contains(&&*quota.name);
    eventually("every quota is free", || {
        ok(client.tenants()).tenants[0].quotas.iter().all(is_free)
    });
}
