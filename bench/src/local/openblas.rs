use anyhow::{Context as _, Result};
use libloading::Library;

use super::{Call, Local, Symbol, call};

struct OpenBlas {
    library: Library,
    /// x and y, in units that align any element.
    vectors: [Vec<u128>; 2],
}

pub(super) fn open() -> Option<Box<dyn Local>> {
    // SAFETY: OpenBLAS's initialisers only start its threads.
    let library = unsafe { Library::new("libopenblas.so.0") }.ok()?;
    Some(Box::new(OpenBlas { library, vectors: Default::default() }))
}

impl OpenBlas {
    fn symbol(&self, name: &str) -> Option<Symbol> {
        // SAFETY: the symbol is used only while `self` keeps the library loaded.
        unsafe { self.library.get(format!("{name}_").as_bytes()).ok().map(|symbol| *symbol) }
    }

    /// # Safety
    /// The routine returns an `R` or, for `()`, anything that comes back in registers.
    unsafe fn run<R>(&mut self, routine: &Call<'_>, count: usize) -> Result<Option<R>> {
        let symbol = self.symbol(routine.name).context("OpenBLAS lacks a routine")?;
        let (n, one, coefficients) =
            (i32::try_from(routine.n)?, 1i32, routine.aligned_coefficients());
        let vectors = self.vectors.each_mut().map(|vector| vector.as_mut_ptr().expose_provenance());
        let [n, one] = [&n, &one].map(|value| std::ptr::from_ref(value).expose_provenance());
        let arguments = routine.arguments(n, one, vectors, &coefficients);
        // SAFETY: Fortran takes everything by address, and the vectors hold n elements.
        Ok((0..count).fold(None, |_, _| Some(unsafe { call(symbol, &arguments) })))
    }
}

impl Local for OpenBlas {
    fn load(&mut self, x: &[u8], y: &[u8]) -> Result<()> {
        self.vectors = [x, y].map(bytemuck::pod_collect_to_vec);
        Ok(())
    }

    fn has(&self, name: &str) -> bool {
        self.symbol(name).is_some()
    }

    fn repeat(&mut self, routine: &Call<'_>, count: usize) -> Result<()> {
        // SAFETY: Level-1 routines return nothing larger than two doubles.
        unsafe { self.run::<()>(routine, count) }.map(drop)
    }

    fn sdot(&mut self, n: usize) -> Result<f32> {
        let routine = Call {
            family: crate::routines::Family::Dot,
            name: "sdot",
            n,
            coefficients: Vec::new(),
        };
        // SAFETY: sdot returns a float.
        unsafe { self.run(&routine, 1) }?.context("sdot was not called")
    }

    fn copy_memory(&mut self, _: usize) -> Result<bool> {
        Ok(false)
    }
}
