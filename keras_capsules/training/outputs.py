"""Which files a run will write, so that it can keep clear of the user's own."""

from keras_capsules._figures import LEGEND, class_labels
from keras_capsules.models.features import has_features
from keras_capsules.runs import folder
from keras_capsules.training.plan import Plan


def planned_files(plan: Plan) -> set[str]:
    """Their names. `plan` is that of the head, if the run stores features."""
    data = plan.data
    confusion = plan.division.scored and not data.multi_label
    needed = {
        folder.FILE_LIST: any(split.paths is not None for split in data.splits.values()),
        folder.START: plan.config.start_from,
        folder.STORED_FEATURES: plan.head,
        folder.DECODER: plan.config.recipe.decoder_weight,
        folder.GALLERY: has_features(plan.model),
        folder.CONFUSION: confusion,
        LEGEND: confusion and class_labels(data.class_names) != list(data.class_names),
    }
    return {name for name in folder.FILES if needed.get(name, True)}
