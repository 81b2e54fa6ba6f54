//! Kernels' signatures, from PTX. It gives sizes and tells floats from integers. A name that C++
//! has mangled gives the whole types too.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::data_type::DataType;
use crate::kernel_access::KernelAccess;
use crate::program::{Parameter, ParameterKind, Signature, c_type};

/// The limits that only the driver knows are left at 0.
pub(super) fn signatures(ptx: &str) -> Vec<Signature> {
    without_comments(ptx).split(".entry").skip(1).filter_map(signature).collect()
}

fn without_comments(mut rest: &str) -> String {
    let mut kept = String::new();
    while let Some(start) = rest.find(['/', '"']) {
        kept += &rest[..start];
        rest = &rest[start..];
        let (opening, closing) = [("//", "\n"), ("/*", "*/"), ("\"", "\"")]
            .into_iter()
            .find(|(opening, _)| rest.starts_with(opening))
            .unwrap_or(("/", ""));
        rest = rest[opening.len()..].split_once(closing).map_or("", |(_, after)| after);
        kept.push(' ');
    }
    kept + rest
}

fn signature(entry: &str) -> Option<Signature> {
    // A declaration has no body.
    let header =
        entry.split_once('{').map(|(header, _)| header).filter(|header| !header.contains(';'))?;
    let (symbol, rest) = header.split_once('(').unwrap_or((header, ""));
    let symbol = symbol.split_whitespace().next()?;
    let list = rest.split_once(')').map_or("", |(list, _)| list);
    let mut parameters: Vec<_> = list.split(',').filter_map(parameter).collect();

    let mangled = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten();
    let spell = |options: DemangleOptions| {
        mangled.as_ref()?.demangle_with_options(&options.no_return_type()).ok()
    };
    let name = spell(DemangleOptions::new().no_params()).unwrap_or(symbol.into());
    let whole = spell(DemangleOptions::new()).unwrap_or_default();
    let types = whole.strip_prefix(&name).map(listed_types).unwrap_or_default();
    if types.len() == parameters.len() {
        for (parameter, spelling) in parameters.iter_mut().zip(types) {
            refine(parameter, spelling);
        }
    }

    let required_work_group_size = header.split_once(".reqntid").map(|(_, sizes)| {
        let mut sizes = sizes
            .split('.')
            .next()
            .unwrap_or("")
            .split(',')
            .map(|size| size.trim().parse().unwrap_or(1));
        [(); 3].map(|()| sizes.next().unwrap_or(1))
    });
    Some(Signature {
        name,
        symbol: symbol.into(),
        aliases: Vec::new(),
        parameters,
        max_work_group_size: 0,
        required_work_group_size,
        local_bytes: 0,
        preferred_work_group_multiple: 0,
        private_bytes: 0,
        attributes: String::new(),
    })
}

/// Reads the like of `.param .u64 .ptr .align 4 x` or `.param .align 8 .b8 pair[16]`.
fn parameter(declaration: &str) -> Option<Parameter> {
    let (class, bits) = declaration.split(['.', ' ', '\t', '\n', '\r']).find_map(|word| {
        let (class, bits) = word.split_at_checked(1)?;
        Some((class, bits.parse::<u64>().ok().filter(|_| "busf".contains(class))?))
    })?;
    let count = declaration
        .split_once('[')
        .and_then(|(_, rest)| rest.split(']').next()?.trim().parse::<u64>().ok());
    let bytes = (bits / 8).saturating_mul(count.unwrap_or(1));
    let is_pointer = declaration.contains(".ptr");
    let (kind, data_type, type_name) = match (class, bits, count) {
        _ if is_pointer => (ParameterKind::Buffer, None, "a pointer"),
        ("f", 32, None) => (ParameterKind::Scalar, Some(DataType::Float32), "float"),
        ("f", 64, None) => (ParameterKind::Scalar, Some(DataType::Float64), "double"),
        ("u" | "s", 64, None) => {
            (ParameterKind::BufferOrInteger, Some(DataType::Int64), "a pointer or long long")
        }
        ("b", 64, None) => (ParameterKind::BufferOrInteger, None, "a pointer or 8 bytes"),
        ("u" | "s", 32, None) => (ParameterKind::Scalar, Some(DataType::Int32), "int"),
        ("u" | "s", 8, None) => (ParameterKind::Scalar, Some(DataType::Uint8), "bool or char"),
        _ => (ParameterKind::Scalar, None, &*format!("{bytes} bytes")),
    };
    Some(Parameter {
        name: String::new(),
        type_name: type_name.into(),
        kind,
        data_type,
        parts: None,
        is_alias: false,
        bytes: Some(bytes),
        access: KernelAccess::ReadWrite,
        qualifiers: [0; 3],
    })
}

/// Splits `(int, pair<int, float>*)` at its outer commas.
fn listed_types(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_outer_comma = move |letter| {
        depth += i32::from("(<".contains(letter)) - i32::from(")>".contains(letter));
        letter == ',' && depth == 0
    };
    let inside = list.strip_prefix('(').and_then(|list| list.strip_suffix(')')).unwrap_or("");
    inside.split(is_outer_comma).map(str::trim).filter(|spelling| !spelling.is_empty()).collect()
}

fn refine(parameter: &mut Parameter, spelling: &str) {
    parameter.type_name = spelling.into();
    let pointee = spelling.strip_suffix('*');
    parameter.kind = if pointee.is_some() { ParameterKind::Buffer } else { ParameterKind::Scalar };
    parameter.data_type = c_type(pointee.unwrap_or(spelling)).map(|(data_type, _)| data_type);
    if pointee.is_some_and(|pointee| pointee.ends_with("const")) {
        parameter.access = KernelAccess::ReadOnly;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ParameterKind::*;

    #[test]
    fn reads_entries_and_ignores_comments_and_declarations() {
        let ptx = r#"
            .file 1 "a.entry(b"
            // .entry commented(.param .u32 a) {
            .extern .entry declared(.param .u32 a);
            .visible .entry plain(.param .u32 n, .param .f32 a, /* , */ .param .u64 x,
                .param .u64 .ptr .align 4 y, .param .align 8 .b8 s[24]) .reqntid 8, 2 { ret; }
            .entry bare { ret; }
            .entry _Z5scaleIfEvPKT_P7double2y(.param .u64 a, .param .u64 b, .param .u64 c) { ret; }"#;
        let [plain, bare, scale] = &signatures(ptx)[..] else { panic!("{:?}", signatures(ptx)) };
        let shape = |kernel: &Signature| -> Vec<_> {
            kernel.parameters.iter().map(|p| (p.kind, p.data_type, p.bytes.unwrap())).collect()
        };
        let [int, long, float] = [DataType::Int32, DataType::Int64, DataType::Float32].map(Some);
        assert_eq!(
            shape(plain),
            [
                (Scalar, int, 4),
                (Scalar, float, 4),
                (BufferOrInteger, long, 8),
                (Buffer, None, 8),
                (Scalar, None, 24)
            ]
        );
        assert_eq!(plain.required_work_group_size, Some([8, 2, 1]));
        assert_eq!((&*bare.name, bare.parameters.len()), ("bare", 0));
        assert_eq!(scale.name, "scale<float>");
        assert_eq!(
            shape(scale),
            [
                (Buffer, float, 8),
                (Buffer, Some(DataType::Float64), 8),
                (Scalar, Some(DataType::Uint64), 8)
            ]
        );
        assert_eq!(scale.parameters[0].access, KernelAccess::ReadOnly);
    }
}
