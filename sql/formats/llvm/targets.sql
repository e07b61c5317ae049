-- A target is what code was compiled for: the host, or a GPU architecture. One function's counts
-- for two targets are never added.

-- The ROCm runtime calls a GPU whose architecture it does not know amdgpu. Where the content does
-- not tell a device's profile, the name may: a merge's is such as device.gfx90a.profdata, and
-- OpenMP's offload runtime starts a raw one's with the target triple.
CREATE MACRO _llvm_target(is_device, device_arch, encoding, file_name) AS coalesce(nullif(CASE
    WHEN is_device THEN split_part(coalesce(device_arch, 'amdgpu'), ':', 1)
    WHEN encoding = 'raw'
        THEN regexp_extract(file_name, '^(amdgcn-amd-amdhsa|nvptx64-nvidia-cuda)\.', 1)
    ELSE regexp_extract(file_name, '(?:^|\.)(gfx[0-9a-f]+)[.:]', 1)
END, ''), 'host');

CREATE VIEW _llvm_targeted_segments AS
SELECT llvm_segments.*,
       _llvm_target(is_device, device_arch, encoding, parse_filename(path)) AS target
FROM llvm_segments JOIN sources USING (source_id);

-- A merge of other sources has no target of its own, as it may hold several.
CREATE VIEW _llvm_properties AS
SELECT DISTINCT source_id, 'target' AS key, target AS value
FROM _llvm_targeted_segments ANTI JOIN _repeated_sources USING (source_id);

CREATE MACRO _llvm_for_target(name, target) AS name || ' [' || target || ']';
