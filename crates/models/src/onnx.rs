//! A small builder of ONNX graphs.

use anyhow::Result;
use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, GraphProto, ModelProto, NodeProto, OperatorSetIdProto,
    TensorProto, ValueInfoProto,
};

const STANDARD_OPERATORS: (&str, i64) = ("", 20);
const MICROSOFT_OPERATORS: (&str, i64) = ("com.microsoft", 1);

/// Operators refer to their inputs and outputs by name.
pub(super) type TensorName = String;

#[derive(Default)]
pub(super) struct GraphBuilder {
    graph: GraphProto,
    names_given: usize,
}

impl GraphBuilder {
    pub fn input(&mut self, name: &str) -> TensorName {
        self.graph.input.push(value_info(name));
        name.to_owned()
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> TensorName {
        self.constant(DataType::FLOAT, shape, bytemuck::cast_slice(values))
    }

    pub fn bytes(&mut self, shape: &[usize], values: &[i8]) -> TensorName {
        self.constant(DataType::INT8, shape, bytemuck::cast_slice(values))
    }

    pub fn integers(&mut self, values: &[i32]) -> TensorName {
        self.constant(
            DataType::INT32,
            &[values.len()],
            bytemuck::cast_slice(values),
        )
    }

    pub fn apply(&mut self, operator: &str, inputs: &[&TensorName]) -> TensorName {
        let [output] = self.node(operator, inputs, Vec::new());
        output
    }

    /// An operator outside the standard set is written with its domain, as in `com.microsoft:Name`.
    pub fn node<const OUTPUTS: usize>(
        &mut self,
        operator: &str,
        inputs: &[&TensorName],
        attributes: Vec<AttributeProto>,
    ) -> [TensorName; OUTPUTS] {
        let outputs = std::array::from_fn(|_| self.new_name());
        let (domain, operator) = operator.split_once(':').unwrap_or(("", operator));
        self.graph.node.push(NodeProto {
            domain: Some(domain.to_owned()).filter(|domain| !domain.is_empty()),
            name: None,
            op_type: Some(operator.to_owned()),
            input: inputs.iter().copied().cloned().collect(),
            output: outputs.to_vec(),
            attribute: attributes,
        });
        outputs
    }

    /// Tells the runtime that a value is a vector, which lets it fuse the operators around it.
    pub fn declare_vector(&mut self, value: &TensorName, length: usize) {
        use rten_onnx::onnx::{Dimension, TensorShapeProto, TypeProto, TypeProtoTensor};
        let dim = vec![Dimension {
            dim_value: Some(length as i64),
            dim_param: None,
        }];
        let tensor_type = Some(TypeProtoTensor {
            elem_type: Some(DataType::FLOAT),
            shape: Some(TensorShapeProto { dim }),
        });
        self.graph.value_info.push(ValueInfoProto {
            r#type: Some(TypeProto {
                tensor_type,
                sequence: None,
            }),
            ..value_info(value)
        });
    }

    /// The bytes of an ONNX file.
    pub fn finish(mut self, output: &TensorName) -> Result<Vec<u8>> {
        self.graph.output.push(value_info(output));
        let operators = [STANDARD_OPERATORS, MICROSOFT_OPERATORS];
        let model = ModelProto {
            ir_version: Some(9),
            graph: Some(self.graph),
            opset_import: Vec::from(operators.map(|(domain, version)| OperatorSetIdProto {
                domain: Some(domain.to_owned()),
                version: Some(version),
            })),
            ..ModelProto::default()
        };
        Ok(model.write_buf()?)
    }

    fn constant(&mut self, data_type: DataType, shape: &[usize], bytes: &[u8]) -> TensorName {
        let name = self.new_name();
        self.graph.initializer.push(TensorProto {
            name: Some(name.clone()),
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type: Some(data_type),
            raw_data: Some(bytes.to_vec().into()),
            ..TensorProto::default()
        });
        name
    }

    fn new_name(&mut self) -> TensorName {
        self.names_given += 1;
        format!("v{}", self.names_given)
    }
}

pub(super) fn integer_attribute(name: &str, value: i64) -> AttributeProto {
    AttributeProto {
        name: Some(name.to_owned()),
        r#type: Some(AttributeType::INT),
        i: Some(value),
        ..AttributeProto::default()
    }
}

pub(super) fn float_attribute(name: &str, value: f32) -> AttributeProto {
    AttributeProto {
        name: Some(name.to_owned()),
        r#type: Some(AttributeType::FLOAT),
        f: Some(value),
        ..AttributeProto::default()
    }
}

fn value_info(name: &str) -> ValueInfoProto {
    ValueInfoProto {
        name: Some(name.to_owned()),
        r#type: None,
    }
}
