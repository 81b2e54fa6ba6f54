//! Gives a device's properties their types. Bits and enumerations are as OpenCL numbers them.

use remgpu_engine::{Description, Property};
use remgpu_proto::v1::{self, CacheType, LocalMemType};

struct Reader<'a>(&'a Description);

impl Reader<'_> {
    fn number(&self, name: &str) -> Option<u64> {
        self.0.number(name)
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.number(name).map(|number| number != 0)
    }

    fn bits<const N: usize>(&self, name: &str) -> Option<[bool; N]> {
        self.number(name).map(|bits| std::array::from_fn(|bit| bits >> bit & 1 == 1))
    }

    fn one_of<T: Into<i32> + Copy>(&self, name: &str, values: &[(u64, T)]) -> Option<i32> {
        values
            .iter()
            .find(|(number, _)| Some(*number) == self.number(name))
            .map(|&(_, value)| value.into())
    }

    fn text(&self, name: &str) -> Option<String> {
        match self.0.properties.get(name)? {
            Property::Text(text) => Some(text.clone()),
            _ => None,
        }
    }

    fn numbers(&self, name: &str) -> Vec<u64> {
        match self.0.properties.get(name) {
            Some(Property::Numbers(numbers)) => numbers.clone(),
            _ => Vec::new(),
        }
    }

    fn fp_config(&self, name: &str) -> Option<v1::FpConfig> {
        let [
            denorm,
            inf_nan,
            round_to_nearest,
            round_to_zero,
            round_to_inf,
            fma,
            soft_float,
            correctly_rounded_divide_sqrt,
        ] = self.bits(name)?;
        Some(v1::FpConfig {
            denorm,
            inf_nan,
            round_to_nearest,
            round_to_zero,
            round_to_inf,
            fma,
            soft_float,
            // OpenCL defines this bit for single precision only.
            correctly_rounded_divide_sqrt: correctly_rounded_divide_sqrt
                && name == "single_fp_config",
        })
    }
}

/// Builds a message whose listed fields each read the property of the same name.
macro_rules! read {
    ($reader:ident => $message:ident { $($method:ident: $($field:ident)*;)* } $($rest:tt)*) => {
        v1::$message { $($($field: $reader.$method(stringify!($field)),)*)* $($rest)* }
    };
}

pub(super) fn common(description: &Description, kind: v1::DeviceType) -> v1::DeviceProperties {
    let reader = Reader(description);
    let caches =
        [(0, CacheType::None), (1, CacheType::ReadOnlyCache), (2, CacheType::ReadWriteCache)];
    let locals = [(1, LocalMemType::Local), (2, LocalMemType::Global)];
    let extensions = reader.text("extensions").unwrap_or_default();
    read!(reader => DeviceProperties {
            number: address_bits global_mem_cache_size global_mem_cacheline_size global_mem_size
                image2d_max_height image2d_max_width image3d_max_depth image3d_max_height
                image3d_max_width local_mem_size max_clock_frequency max_compute_units
                max_constant_args max_constant_buffer_size max_mem_alloc_size max_parameter_size
                max_read_image_args max_samplers max_work_group_size max_work_item_dimensions
                max_write_image_args mem_base_addr_align min_data_type_align_size
                preferred_vector_width_char preferred_vector_width_short
                preferred_vector_width_int preferred_vector_width_long
                preferred_vector_width_float preferred_vector_width_double
                profiling_timer_resolution vendor_id;
            flag: available compiler_available endian_little error_correction_support
                image_support;
            text: name profile vendor version driver_version;
            numbers: max_work_item_sizes;
            fp_config: single_fp_config double_fp_config half_fp_config;
        }
        extensions: extensions.split_whitespace().map(String::from).collect(),
        global_mem_cache_type: reader.one_of("global_mem_cache_type", &caches),
        local_mem_type: reader.one_of("local_mem_type", &locals),
        execution_capabilities: (reader.bits("execution_capabilities"))
            .map(|[kernel, native_kernel]| v1::ExecutionCapabilities { kernel, native_kernel }),
        queue_properties: reader.bits("queue_properties").map(|[out_of_order, profiling_enable]| {
            v1::QueueProperties { out_of_order_exec_mode_enable: out_of_order, profiling_enable }
        }),
        platform: Some(description.platform.name.clone()),
        r#type: Some(kind.into()),
    )
}

pub(super) fn cuda(description: &Description) -> v1::CudaProperties {
    let reader = Reader(description);
    read!(reader => CudaProperties {
        number: warp_size max_threads_per_multiprocessor max_registers_per_block copy_engines
            max_opt_in_shared_memory_bytes memory_clock_megahertz memory_bus_bits;
        numbers: max_grid_sizes;
    })
}
