"""What ``recon-all -qcache`` would have made of a subject's own surface files."""

from pathlib import Path

import numpy as np

from svmclass.arrays import Bools, Floats
from svmclass.data.features.layout import Route
from svmclass.data.spaces.regions import read_mask
from svmclass.data.spaces.templates import Template, read_mesh
from svmclass.errors import InputError
from svmclass.io.imaging.files import read_map
from svmclass.io.imaging.geometry import Geometry, Surface

# The measures whose sum mris_preproc keeps when it resamples. It averages any other.
_TOTALS = ("area", "area.mid", "area.pial", "volume")


class Qcache:
    """Resamples and smooths one measure of one hemisphere."""

    def __init__(self, template: Template, hemi: str, measure: str, fwhm: float) -> None:
        from svmclass.data.spaces.resampling import Resampler
        from svmclass.data.spaces.smoothing import Smoother, smoothing_steps

        sphere_file, cortex_file = template.sphere(hemi), template.cortex(hemi)
        assert sphere_file is not None
        sphere = read_mesh(sphere_file)
        size = len(sphere.vertices)
        self.geometry = Surface("mgh", (size, 1, 1))
        self.keep_total = measure in _TOTALS
        self.resample = Resampler(sphere.vertices)
        cortex = read_mask(cortex_file, self.geometry, []) if cortex_file else np.ones(size, bool)
        steps = smoothing_steps(fwhm, template.vertex_area(hemi, size)) if fwhm else 0
        self.smooth = Smoother(sphere.faces, cortex, steps)

    def __call__(self, path: Path, route: Route) -> Floats:
        """The file's values on the template, smoothed."""
        (image, values), sphere_file = read_map(path), route.sphere
        sphere = read_mesh(Path(sphere_file)).vertices if sphere_file else None
        expected = self.geometry.size if sphere is None else len(sphere)
        if values.size != expected:
            raise InputError(
                f"{path} has {values.size:,} vertices, not the {expected:,} of "
                f"{sphere_file or 'the template'}. Run recon-all again, or --exclude the subject."
            )
        if route.cortex:
            values = values * _own_cortex(Path(route.cortex), image.geometry)
        if sphere is not None:
            values = self.resample(values, sphere, keep_total=self.keep_total)
        if route.prunes:  # from FreeSurfer 6 on, even at 0 mm
            values = values * self.smooth.mask
        return self.smooth(values, prune=route.prunes).astype(np.float32)


def _own_cortex(path: Path, geometry: Geometry) -> Bools:
    try:
        return read_mask(path, geometry, [])
    except InputError as error:
        raise InputError(
            f"{path} is damaged, empty or of another surface. Copy it again, or --exclude the "
            "subject."
        ) from error
