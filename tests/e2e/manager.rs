//! The memory manager: its cache, locks, aliases and locations.

use std::collections::HashMap;

use futures_util::FutureExt;
use remgpu_client::proto::v1::MemoryCounters;
use remgpu_client::{
    Buffer, Client, Complex64, Context, Device, DeviceType, ErrorReason, Location, bf16,
};

use crate::support::{Server, Shell, context_at, gpu, ok, random_bytes, rejection, shared_url};

const LOCATIONS: [Location; 3] = [Location::Device, Location::Pinned, Location::Host];
const MIB: usize = 1 << 20;

fn four(counters: Option<MemoryCounters>) -> [u64; 4] {
    let counters = counters.unwrap();
    [
        counters.alloc_bytes(),
        counters.alloc_buffers(),
        counters.lock_bytes(),
        counters.lock_buffers(),
    ]
}

/// What ArrayFire's manager would hold for one context.
struct Model {
    gpu: Context,
    step: u64,
    /// Live allocations by number: where, how large, and the handle that locked it.
    live: HashMap<usize, (Location, u64, Option<u64>)>,
    cached: Vec<(Location, u64)>,
    buffers: Vec<(usize, Buffer<u8>)>,
    next: usize,
}

impl Model {
    fn new(url: &str) -> Self {
        Self {
            gpu: context_at(url),
            step: 1024,
            live: HashMap::new(),
            cached: Vec::new(),
            buffers: Vec::new(),
            next: 0,
        }
    }

    fn counters(&self, location: Location) -> [u64; 4] {
        let live: Vec<_> =
            self.live.values().filter(|block| block.0 == location).map(|block| block.1).collect();
        let cached: Vec<_> =
            self.cached.iter().filter(|block| block.0 == location).map(|block| block.1).collect();
        let (bytes, count) = (live.iter().sum::<u64>(), live.len() as u64);
        [bytes + cached.iter().sum::<u64>(), count + cached.len() as u64, bytes, count]
    }

    fn allocate(&mut self, location: Location, len: usize) {
        let mut buffer = ok(self.gpu.zeros_in::<u8>(location, &[len]));
        assert!(ok(self.gpu.download(&buffer)).iter().all(|&byte| byte == 0));
        ok(self.gpu.fill(&mut buffer, 0xEE));
        let size = (len as u64).next_multiple_of(self.step);
        if let Some(index) = self.cached.iter().position(|&block| block == (location, size)) {
            self.cached.swap_remove(index);
        }
        self.next += 1;
        self.live.insert(self.next, (location, size, None));
        self.buffers.push((self.next, buffer));
    }

    fn retire_if_unused(&mut self, number: usize) {
        if let (location, size, None) = self.live[&number]
            && self.buffers.iter().all(|(other, _)| *other != number)
        {
            self.live.remove(&number);
            self.cached.push((location, size));
        }
    }

    fn act(&mut self, rng: &mut fastrand::Rng) {
        let chosen = rng.choice(0..self.buffers.len());
        match (rng.u8(..20), chosen) {
            (0..6, Some(index)) => {
                let (number, _) = self.buffers.swap_remove(index);
                self.retire_if_unused(number);
            }
            (6..8, Some(index)) => {
                let (number, buffer) = &self.buffers[index];
                let lock = &mut self.live.get_mut(number).unwrap().2;
                assert_eq!(ok(self.gpu.is_locked(buffer)), lock.is_some());
                *lock = Some(ok(self.gpu.lock(buffer)).handle);
            }
            (8..10, Some(index)) => {
                let (number, buffer) = &self.buffers[index];
                let alias = ok(self.gpu.alias::<u8>(buffer, buffer.len() / 2, &[]));
                self.buffers.push((*number, alias));
            }
            (10..12, _) => {
                let locked = self
                    .live
                    .iter()
                    .filter(|(_, block)| block.2.is_some())
                    .map(|(&number, _)| number)
                    .min();
                if let Some(number) = locked {
                    ok(self.gpu.unlock(self.live.get_mut(&number).unwrap().2.take().unwrap()));
                    self.retire_if_unused(number);
                }
            }
            (12, _) if rng.bool() => {
                ok(self.gpu.free_cache());
                self.cached.clear();
            }
            (13, _) if rng.bool() => {
                self.step = [1, 1000, 1024, 4096][rng.usize(..4)];
                ok(self.gpu.set_step_size(self.step));
            }
            _ => self
                .allocate(LOCATIONS[rng.usize(..3)], [1, 1000, 1024, 1025, 5000][rng.usize(..5)]),
        }
    }
}

#[test]
fn counters_agree_with_a_model_and_end_at_zero() {
    let (server, mut rng) = (Server::start(), fastrand::Rng::with_seed(8));
    let mut models = [Model::new(&server.url), Model::new(&server.url)];
    for _ in 0..1500 {
        let turn = rng.usize(..2);
        if rng.u8(..150) == 0 {
            ok(std::mem::replace(&mut models[turn], Model::new(&server.url)).gpu.close());
        }
        models[turn].act(&mut rng);
        for location in LOCATIONS {
            let (info, [a, b]) = (
                ok(models[turn].gpu.memory_info_in(location)),
                models.each_ref().map(|m| m.counters(location)),
            );
            let both: [u64; 4] = std::array::from_fn(|index| a[index] + b[index]);
            assert_eq!(
                [four(info.context), four(info.tenant), four(info.device)],
                [[a, b][turn], both, both]
            );
            assert_eq!(info.step_size_bytes, models[turn].step);
        }
    }
    models.into_iter().for_each(|model| ok(model.gpu.close()));
    let report = ok(ok(Client::connect(&server.url)).memory_report());
    assert!(
        report
            .devices
            .iter()
            .flat_map(|device| &device.locations)
            .all(|at| four(at.device) == [0; 4])
    );
}

#[test]
fn a_cached_allocation_needs_no_driver_and_no_round_trip() {
    let gpu = gpu();
    drop(ok(gpu.zeros::<f32>(1000)));
    for round in 0..200u8 {
        // Ready at its first poll, so it cannot have heard from the server.
        let mut x = gpu.zeros::<f32>(800 + usize::from(round)).now_or_never().unwrap().unwrap();
        ok(gpu.fill(&mut x, 1.0));
    }
    let info = ok(gpu.memory_info());
    assert_eq!((info.driver_allocations(), four(info.context)), (1, [4096, 1, 0, 0]));
}

#[test]
fn reuse_is_safe_across_queues() {
    let gpu = gpu();
    let (side, mut total) = (ok(gpu.queue()), ok(gpu.zeros::<f32>(MIB / 4)));
    for _ in 0..50 {
        let x = ok(side.upload(&vec![1.0f32; MIB / 4]));
        (0..4).for_each(|_| ok(side.axpy(1.0, &x, &mut total)));
        drop(x);
        ok(gpu.fill(&mut ok(gpu.zeros::<f32>(MIB / 4)), f32::NAN));
    }
    assert!(ok(side.download(&total)).iter().all(|&sum| sum == 200.0));
}

#[test]
fn no_byte_of_one_context_reaches_another() {
    let (reader, is_clean) = (gpu(), |bytes: Vec<u8>| bytes.iter().all(|&byte| byte == 0));
    for (location, len) in LOCATIONS.into_iter().flat_map(|at| [1024, 3 * MIB].map(|len| (at, len)))
    {
        let writer = gpu();
        let mut secrets: Vec<_> =
            (0..6).map(|_| ok(writer.zeros_in::<u8>(location, &[len]))).collect();
        // Uploading leaves the secret in the staging buffers too.
        secrets.iter_mut().for_each(|secret| ok(writer.write(secret, &vec![0xAA; len])));
        secrets.truncate(2);
        ok(writer.free_cache());
        let after_collecting: Vec<_> =
            (0..4).map(|_| ok(reader.zeros_in::<u8>(location, &[len - 7]))).collect();
        ok(writer.close());
        let after_closing: Vec<_> =
            (0..4).map(|_| ok(reader.zeros_in::<u8>(location, &[len - 7]))).collect();

        for buffer in after_collecting.iter().chain(&after_closing) {
            assert!(is_clean(ok(reader.download(buffer))), "{location:?} {len}");
            assert_eq!(rejection(reader.alias::<u8>(buffer, 0, &[len])), ErrorReason::OutOfBounds);
            assert_eq!(
                rejection(reader.download(buffer.strided(0, len, 1))),
                ErrorReason::OutOfBounds
            );
        }
    }
}

#[test]
fn caches_give_way_before_an_allocation_fails() {
    let server = Server::start_with(&["--host-memory", "100MiB"]);
    let (hoarder, other) = (context_at(&server.url), context_at(&server.url));
    let fifth = usize::try_from(hoarder.device().total_memory_bytes / 5).unwrap();
    let three_fifths = |gpu: &Context| [(); 3].map(|()| ok(gpu.zeros::<u8>(fifth)));
    drop(three_fifths(&hoarder));
    assert_eq!(four(ok(hoarder.memory_info()).context)[1..], [3, 0, 0]);
    let _held = three_fifths(&other);
    assert_eq!(four(ok(hoarder.memory_info()).context), [0; 4]);

    let refusals =
        (0..3).map(|_| remgpu_client::Blocking::wait(other.zeros::<u8>(fifth))).collect::<Vec<_>>();
    assert_eq!(
        refusals.last().unwrap().as_ref().unwrap_err().reason(),
        Some(ErrorReason::OutOfMemory)
    );
    drop(refusals);
    ok(other.synchronize());

    // Pinned and plain memory come out of one limit.
    let half = if other.device().r#type() == DeviceType::Cpu { 25 * MIB } else { 60 * MIB };
    drop(ok(hoarder.zeros_in::<u8>(Location::Pinned, &[half])));
    ok(hoarder.synchronize());
    ok(other.zeros_in::<u8>(Location::Host, &[half]));
    assert_eq!(four(ok(hoarder.memory_info_in(Location::Pinned)).context), [0; 4]);
}

#[test]
fn aliases_share_bytes_under_other_types() {
    let gpu = gpu();
    let whole = ok(gpu.upload(&[1.0f64, 2.0, 3.0, 4.0, 5.0, 6.0]));
    let (mut pair, tail) =
        (ok(gpu.alias::<Complex64>(&whole, 16, &[1, 2])), ok(gpu.alias::<f64>(&whole, 8, &[])));
    ok(gpu.scal(Complex64::I, &mut pair));
    assert_eq!(ok(gpu.download(&whole)), [1.0, 2.0, -4.0, 3.0, -6.0, 5.0]);
    assert_eq!((pair.shape(), ok(gpu.asum(&tail))), (&[1, 2][..], 20.0));
    assert_eq!(ok(gpu.download(&ok(gpu.alias::<bf16>(&tail, 6, &[1])))), [bf16::from_f32(2.0)]);
    assert_eq!(ok(gpu.download(&ok(gpu.alias::<u64>(&whole, 0, &[1])))), [1f64.to_bits()]);

    assert_eq!(rejection(gpu.alias::<Complex64>(&tail, 0, &[1])), ErrorReason::InvalidValue);
    assert_eq!(rejection(gpu.alias::<f64>(&pair, 8, &[4])), ErrorReason::OutOfBounds);
    let short = ok(gpu.alias::<f64>(&whole, 0, &[1]));
    for (y, reason) in [
        (tail.slice(..2), ErrorReason::Overlap),
        (short.strided(0, 2, 1), ErrorReason::OutOfBounds),
    ] {
        ok(gpu.axpy(1.0, whole.slice(..2), y.writable()));
        assert_eq!(rejection(gpu.synchronize()), reason);
    }
    drop((whole, pair, short));
    assert_eq!(ok(gpu.download(&tail)), [2.0, -4.0, 3.0, -6.0, 5.0]);
}

#[test]
fn copies_run_in_order_between_all_locations() {
    let (gpu, data) = (gpu(), random_bytes(2 * MIB + 5, 3));
    for (from, to) in LOCATIONS.into_iter().flat_map(|from| LOCATIONS.map(|to| (from, to))) {
        let [mut source, mut destination] =
            [from, to].map(|at| ok(gpu.zeros_in::<u8>(at, &[data.len()])));
        ok(gpu.write(&mut source, &data));
        ok(gpu.copy_buffer(source.slice(1..), destination.slice_mut(..data.len() - 1)));
        ok(gpu.fill(&mut source, 0));
        ok(gpu.write(destination.slice_mut(..1), &[data[0]]));
        assert!(
            ok(gpu.download(&destination)) == [&data[..1], &data[2..], &[0]].concat(),
            "{from:?} to {to:?}"
        );
    }
    let on_host = ok(gpu.zeros_in::<f32>(Location::Pinned, &[1]));
    assert_eq!(rejection(gpu.nrm2(&on_host)), ErrorReason::WrongLocation);
    assert_eq!(rejection(gpu.set_step_size(0)), ErrorReason::InvalidValue);
}

#[test]
fn copies_go_straight_between_any_two_devices() {
    let (client, here, data) =
        (ok(Client::connect(shared_url())), gpu(), random_bytes(2 * MIB + 5, 4));
    for device in ok(client.devices()).devices {
        let there = ok(client.context(Device::Index(device.index())));
        let (source, mut middle, mut back) =
            (ok(here.upload(&data)), ok(there.zeros(data.len())), ok(here.zeros(data.len())));
        ok(there.copy_from(&here, &source, &mut middle));
        ok(there.fill(middle.slice_mut(..3), 7));
        ok(here.copy_from(&there, &middle, &mut back));
        assert!(ok(here.download(&back)) == [&[7; 3], &data[3..]].concat(), "{}", device.name);
        assert_eq!(
            rejection(here.copy_from(&there, &source, &mut back)),
            ErrorReason::UnknownHandle
        );
    }
}

#[test]
fn mem_prints_the_buffer_table() {
    let gpu = gpu();
    let (locked, cached) = (
        ok(gpu.zeros_shaped::<i16>(&[3, 7, 11])),
        ok(gpu.zeros_in::<u8>(Location::Host, &[77_000])),
    );
    let handle = ok(gpu.lock(&locked)).handle;
    drop((locked, cached));
    let table = &ok(gpu.memory_report()).devices[0].contexts[0];
    assert_eq!((table.buffers.len(), table.cached.len()), (1, 1));

    let printed = Shell::new().ok("mem").split_whitespace().collect::<Vec<_>>().join(" ");
    let owner = format!("context {}", table.number);
    assert!(
        printed.contains(&format!("{owner} {handle} device int16 3x7x11 1.00 KiB freed, locked")),
        "{printed}"
    );
    assert!(printed.contains(&format!("{owner} - host - - 76.00 KiB cached x 1")), "{printed}");
    assert!(!Shell::new().ok("mem --json").contains(gpu.id()));
}
