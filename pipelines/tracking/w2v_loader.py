"""Goes into each logged model, and loads it with the archive of w2v that lies beside it."""

import sys
from pathlib import Path
from typing import Any


def _load_pyfunc(folder: str) -> Any:
    sys.path.insert(0, str(Path(__file__).with_name("w2v.zip")))
    from mlflow.exceptions import BAD_REQUEST, MlflowException

    from w2v import UserError, serving

    class RequestError(MlflowException, UserError):
        """MLflow's server passes on the messages of its own errors only."""

    class Service(serving.Service):
        def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
            try:
                return super().predict(model_input, params)
            except UserError as error:
                raise RequestError(str(error), BAD_REQUEST) from None

    return Service(serving._load_pyfunc(folder).model)
