// Three kernels. The shapes are dynamic, so that a kernel keeps its name when it gets more rows.
func.func @main(%a: tensor<?x64xf32>, %w: tensor<64x64xf32>, %b: tensor<?x256xf32>, %c: tensor<?x128xf32>)
    -> (tensor<?x64xf32>, tensor<?x256xf32>, tensor<?x128xf32>) {
  %zero = arith.constant 0.0 : f32
  %first = arith.constant 0 : index
  %rows = tensor.dim %a, %first : tensor<?x64xf32>
  %empty = tensor.empty(%rows) : tensor<?x64xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x64xf32>) -> tensor<?x64xf32>
  %product = linalg.matmul ins(%a, %w : tensor<?x64xf32>, tensor<64x64xf32>)
      outs(%zeros : tensor<?x64xf32>) -> tensor<?x64xf32>
  %tanh = math.tanh %b : tensor<?x256xf32>
  %exp = math.exp %c : tensor<?x128xf32>
  return %product, %tanh, %exp : tensor<?x64xf32>, tensor<?x256xf32>, tensor<?x128xf32>
}
