# Modules that look at the machine, and the functions that the sandbox watches.
import copy
import datetime
import getpass
import locale
import mimetypes
import pickle
import platform
import ssl
import sysconfig
import tarfile
import time
import traceback
import urllib.request
import uuid
import warnings
from importlib import metadata


class Timer:
    clock = time.monotonic


locale.setlocale(locale.LC_ALL, "")
print(Timer().clock() > 0, pickle.loads(pickle.dumps(time.time)) is time.time, time.time, id)
print(id(Timer) == id(copy.deepcopy(Timer)), time.strftime("%Y", time.gmtime(0)))
print(type(datetime.datetime.now(tz=datetime.timezone.utc)), datetime.date.today().year > 2000)
print(bool(getpass.getuser() and platform.python_version() and sysconfig.get_paths() and uuid.uuid4()))
print(mimetypes.guess_type("a.txt"), type(list(metadata.distributions(name="none"))))
traceback.format_stack()
warnings.warn("to standard error")
