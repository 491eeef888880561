name: tides-table
type: mltable
path: ../shared/table
