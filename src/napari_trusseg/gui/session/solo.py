"""Shows one scan at a time, or the user would outline whichever lay on top."""

from weakref import WeakSet

from napari.components import LayerList
from napari.layers import Image, Layer

from napari_trusseg.gui.layers.board import image_id


class Solo:
    """Hides the other scans and their layers, and shows them again when their turn comes."""

    def __init__(self, layers: LayerList) -> None:
        self._layers = layers
        self._shown: Image | None = None
        self._hidden: WeakSet[Layer] = WeakSet()

    def turn_to(self, image: Image | None) -> None:
        """Show an image alone if it is another than the last. The user may show others again."""
        if image is not self._shown:
            self.show_alone(image)

    def show_alone(self, image: Image | None) -> None:
        """Show an image with its layers, and hide all that would cover them."""
        self._shown = image
        if image is None:
            return
        for layer in self._layers:
            if layer is image or image_id(layer) == str(image.unique_id):
                if layer in self._hidden:
                    self._hidden.remove(layer)
                    layer.visible = True
            elif layer.visible and (image_id(layer) or _is_opaque(layer)):
                self._hidden.add(layer)
                layer.visible = False


def _is_opaque(layer: Layer) -> bool:
    return isinstance(layer, Image) and layer.opacity == 1 and layer.blending != "additive"
