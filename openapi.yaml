openapi: 3.1.0
info:
  description: Streaming anomaly scoring. A 4xx changes nothing; bodies may be gzipped or chunked.
  title: Amiss
  version: 0.3.0
tags:
- name: models
  description: 'Models: train a density on normal records, then score new ones.'
- name: streams
  description: 'Streams: live telemetry, learned per key, with alerts that open and close.'
- name: incidents
  description: 'Incidents: what is going wrong over all the streams of a scope, and which of that pages.'
- name: clustering
  description: 'Clustering: ISODATA on a point set or a picture.'
- name: records
  description: 'Records: see how a file is read before you train on it.'
- name: operations
  description: 'Operations: health, metrics, jobs and this specification.'
paths:
  /v1/models/{name}/train:
    post:
      operationId: train_model
      tags:
      - models
      summary: Fit a new version, and make it the active one.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: activate
        in: query
        description: 'With false the version is only stored, and can be scored by number. Default: true.'
        schema:
          type: boolean
      - name: fields
        in: query
        description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: decimal
        in: query
        description: The decimal mark of a CSV, where its numbers leave that open.
        schema:
          type: string
          enum:
          - point
          - comma
      - name: date_order
        in: query
        description: Of dates such as 03/02/2026, where the others leave that open.
        schema:
          type: string
          enum:
          - day-first
          - month-first
          - year-first
      - name: sheet
        in: query
        description: 'Which of a workbook''s sheets to read. Unset: the largest.'
        schema:
          type: string
          minLength: 1
      - name: only
        in: query
        description: Exactly the fields to learn from, whatever the form of the records.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: exclude
        in: query
        description: Fields to leave out.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        explode: false
      - name: by
        in: query
        description: Fields of text, such as the route. Each segment gets its own density and threshold.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: family
        in: query
        description: 'The kind of density; `auto` picks by held-out likelihood. Default: "auto".'
        schema:
          type: string
          enum:
          - auto
          - normal
          - gamma
          - lognormal
          - mixture
          - skewed
      - name: false_alarm_rate
        in: query
        description: The share of new records like the training ones to flag. 0.001 unless `threshold` is given.
        schema:
          type: number
          exclusiveMinimum: 0
          exclusiveMaximum: 1
      - name: threshold
        in: query
        description: A score to flag above, instead of a rate.
        schema:
          type: number
      - name: robust
        in: query
        description: Leave anomalies out of the fit. True for `auto` and `mixture` unless given.
        schema:
          type: boolean
      - name: method
        in: query
        description: 'Gamma: maximum likelihood (the default), or moments.'
        schema:
          type: string
          enum:
          - mle
          - moments
      - name: location
        in: query
        description: 'Gamma: where the density starts (0 by default), or `fit`.'
        schema:
          anyOf:
          - type: number
          - type: string
            enum:
            - fit
      - name: components
        in: query
        description: 'Mixture: how many, or `auto` (the default).'
        schema:
          anyOf:
          - type: integer
            minimum: 1
            maximum: 9007199254740992
          - type: string
            enum:
            - auto
      - name: start
        in: query
        description: 'Mixture: starting `weights`, `means` and `covariances`.'
        schema:
          type: string
          contentMediaType: application/json
      - name: max_iterations
        in: query
        description: 'Mixture: the most EM steps.'
        schema:
          type: integer
          minimum: 1
          maximum: 100000
      - name: tolerance
        in: query
        description: 'Mixture: EM stops when the log-likelihood has less than this left to gain a record.'
        schema:
          type: number
          minimum: 0
      - name: seed
        in: query
        description: 'The same records, options and seed give the same model. Default: 0.'
        schema:
          type: integer
          minimum: 0
          maximum: 9007199254740992
      - name: Prefer
        in: header
        description: With `respond-async` the reply is a 202, whose `Location` is a job.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/TrainModelRequest'
              - $ref: '#/components/schemas/Records'
            example:
              fields:
              - weight
              - height
              records:
              - - 77
                - 182
              - - 58
                - 161
              - - 53
                - 161
              - - 68
                - 177
              - - 59
                - 157
              - - 76
                - 170
              - - 76
                - 167
              - - 69
                - 186
              - - 71
                - 178
              - - 65
                - 171
              - - 70
                - 175
              - - 51
                - 161
              - - 64
                - 168
              - - 52
                - 163
              - - 65
                - 166
              - - 92
                - 187
              - - 62
                - 168
              - - 76
                - 197
              - - 61
                - 175
              - - 66
                - 173
          application/x-ndjson:
            schema:
              type: string
              description: A JSON record a line.
            example: '{"weight":77,"height":182}

              {"weight":58,"height":161}

              {"weight":53,"height":161}

              {"weight":68,"height":177}

              {"weight":59,"height":157}

              {"weight":76,"height":170}

              {"weight":76,"height":167}

              {"weight":69,"height":186}

              {"weight":71,"height":178}

              {"weight":65,"height":171}

              {"weight":70,"height":175}

              {"weight":51,"height":161}

              {"weight":64,"height":168}

              {"weight":52,"height":163}

              {"weight":65,"height":166}

              {"weight":92,"height":187}

              {"weight":62,"height":168}

              {"weight":76,"height":197}

              {"weight":61,"height":175}

              {"weight":66,"height":173}

              '
          text/csv:
            schema:
              type: string
            example: 'weight,height

              77,182

              58,161

              53,161

              68,177

              59,157

              76,170

              76,167

              69,186

              71,178

              65,171

              70,175

              51,161

              64,168

              52,163

              65,166

              92,187

              62,168

              76,197

              61,175

              66,173

              '
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/models/{name}/score:
    post:
      operationId: score_records
      tags:
      - models
      summary: Score records, and flag the unlikely ones.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: fields
        in: query
        description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: decimal
        in: query
        description: The decimal mark of a CSV, where its numbers leave that open.
        schema:
          type: string
          enum:
          - point
          - comma
      - name: date_order
        in: query
        description: Of dates such as 03/02/2026, where the others leave that open.
        schema:
          type: string
          enum:
          - day-first
          - month-first
          - year-first
      - name: sheet
        in: query
        description: 'Which of a workbook''s sheets to read. Unset: the largest.'
        schema:
          type: string
          minLength: 1
      - name: false_alarm_rate
        in: query
        description: The share of new records like the training ones to flag.
        schema:
          type: number
          exclusiveMinimum: 0
          exclusiveMaximum: 1
      - name: threshold
        in: query
        description: A score to flag above, instead of a rate.
        schema:
          type: number
      - name: version
        in: query
        description: The active version unless given.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
      - name: explain
        in: query
        description: 'Say which fields are to blame for each flag. Default: false.'
        schema:
          type: boolean
      - name: responsibilities
        in: query
        description: 'Give each mixture component''s share of each record. Default: false.'
        schema:
          type: boolean
      - name: partial
        in: query
        description: 'Score an incomplete record on the fields that it has. Default: false.'
        schema:
          type: boolean
      - name: track
        in: query
        description: 'With false the records do not count as traffic, for drift. Default: true.'
        schema:
          type: boolean
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/ScoreRecordsRequest'
              - $ref: '#/components/schemas/Records'
            example:
              records:
              - weight: 70
                height: 175
              - weight: 166
                height: 57
              explain: true
          application/x-ndjson:
            schema:
              type: string
              description: A JSON record a line.
            example: '{"weight":70,"height":175}

              {"weight":166,"height":57}

              '
          text/csv:
            schema:
              type: string
            example: 'weight,height

              70,175

              166,57

              '
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Scores'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/curve:
    post:
      operationId: fit_curve
      tags:
      - models
      summary: Fit a density to one field, to draw it. Nothing is stored.
      security:
      - key: []
      - {}
      parameters:
      - name: fields
        in: query
        description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: decimal
        in: query
        description: The decimal mark of a CSV, where its numbers leave that open.
        schema:
          type: string
          enum:
          - point
          - comma
      - name: date_order
        in: query
        description: Of dates such as 03/02/2026, where the others leave that open.
        schema:
          type: string
          enum:
          - day-first
          - month-first
          - year-first
      - name: sheet
        in: query
        description: 'Which of a workbook''s sheets to read. Unset: the largest.'
        schema:
          type: string
          minLength: 1
      - name: only
        in: query
        description: Exactly the fields to learn from, whatever the form of the records.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: exclude
        in: query
        description: Fields to leave out.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        explode: false
      - name: family
        in: query
        description: 'The kind of density. Default: "auto".'
        schema:
          type: string
          enum:
          - auto
          - normal
          - gamma
          - lognormal
          - mixture
          - skewed
      - name: at
        in: query
        description: The values at which to give the density.
        schema:
          type: array
          items:
            type: number
          minItems: 1
          maxItems: 10000
        explode: false
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/FitCurveRequest'
              - $ref: '#/components/schemas/Records'
            example:
              records:
              - weight: 77
              - weight: 58
              - weight: 53
              - weight: 68
              - weight: 59
              - weight: 76
              - weight: 76
              - weight: 69
              - weight: 71
              - weight: 65
              - weight: 70
              - weight: 51
              - weight: 64
              - weight: 52
              - weight: 65
              - weight: 92
              - weight: 62
              - weight: 76
              - weight: 61
              - weight: 66
              family: gamma
              at:
              - 50
              - 65
              - 80
          application/x-ndjson:
            schema:
              type: string
              description: A JSON record a line.
            example: '{"weight":77}

              {"weight":58}

              {"weight":53}

              {"weight":68}

              {"weight":59}

              {"weight":76}

              {"weight":76}

              {"weight":69}

              {"weight":71}

              {"weight":65}

              {"weight":70}

              {"weight":51}

              {"weight":64}

              {"weight":52}

              {"weight":65}

              {"weight":92}

              {"weight":62}

              {"weight":76}

              {"weight":61}

              {"weight":66}

              '
          text/csv:
            schema:
              type: string
            example: 'weight

              77

              58

              53

              68

              59

              76

              76

              69

              71

              65

              70

              51

              64

              52

              65

              92

              62

              76

              61

              66

              '
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Curve'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/models:
    get:
      operationId: list_models
      tags:
      - models
      summary: List the models.
      security:
      - key: []
      - {}
      parameters:
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelList'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/models/{name}:
    get:
      operationId: get_model
      tags:
      - models
      summary: Read or export a model.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: version
        in: query
        description: The active version unless given.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
    put:
      operationId: import_model
      tags:
      - models
      summary: Import an exported model as a new version that scores identically.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: activate
        in: query
        description: 'With false the version is only stored, and can be scored by number. Default: true.'
        schema:
          type: boolean
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Model'
            example:
              name: example
              version: 1
              created: '2027-01-02T10:00:00Z'
              family: normal
              fields:
              - weight
              - height
              parameters:
                mean:
                - 66
                - 171
                covariance:
                - - 180
                  - 90
                - - 90
                  - 80
              threshold: 13.1
              false_alarm_rate: 0.001
              calibration:
                records: 5000
                scores:
                - 6.2
                - 13.1
                p_values:
                - 1
                - 0.001
                least_variance:
                - 0.1
                - 0.1
              ignored_fields: []
              warnings: []
              format: 1
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
    patch:
      operationId: change_model
      tags:
      - models
      summary: Roll back or forward, or change the false-alarm rate without refitting.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ModelChange'
            example:
              false_alarm_rate: 0.01
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
    delete:
      operationId: delete_model
      tags:
      - models
      summary: Delete a model with all its versions.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      responses:
        '204':
          description: No Content
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/models/{name}/drift:
    get:
      operationId: get_drift
      tags:
      - models
      summary: Whether a model's recent traffic is still like its training records.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: version
        in: query
        description: The active version unless given.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Drift'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/models/{name}/versions:
    get:
      operationId: list_versions
      tags:
      - models
      summary: List a model's versions.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionList'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/models/{name}/versions/{version}:
    delete:
      operationId: delete_version
      tags:
      - models
      summary: Delete a version that is not the active one.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: version
        in: path
        schema:
          type: integer
          minimum: 1
        example: 1
        required: true
      responses:
        '204':
          description: No Content
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}:
    put:
      operationId: put_stream
      tags:
      - streams
      summary: Create a stream, or change its settings.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: If-Match
        in: header
        description: The `ETag` of an earlier reply. If the settings have changed since, the reply is a 412.
        schema:
          type: string
      - name: If-None-Match
        in: header
        description: With `*`, the reply is a 412 if the stream is already there.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/StreamSettings'
            example:
              key_field: host
              peers:
              - host
              warm_up: 20
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Stream'
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Stream'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '412':
          $ref: '#/components/responses/Problem412'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
    get:
      operationId: get_stream
      tags:
      - streams
      summary: Read a stream's settings and counts. The reply's `ETag` stands for the settings.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Stream'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
    delete:
      operationId: delete_stream
      tags:
      - streams
      summary: Delete a stream with its keys and alerts.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: If-Match
        in: header
        description: The `ETag` of an earlier reply. If the settings have changed since, the reply is a 412.
        schema:
          type: string
      responses:
        '204':
          description: No Content
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '412':
          $ref: '#/components/responses/Problem412'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/records:
    post:
      operationId: feed_stream
      tags:
      - streams
      summary: Judge each record on what came before it, then learn from it.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: fields
        in: query
        description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: decimal
        in: query
        description: The decimal mark of a CSV, where its numbers leave that open.
        schema:
          type: string
          enum:
          - point
          - comma
      - name: date_order
        in: query
        description: Of dates such as 03/02/2026, where the others leave that open.
        schema:
          type: string
          enum:
          - day-first
          - month-first
          - year-first
      - name: sheet
        in: query
        description: 'Which of a workbook''s sheets to read. Unset: the largest.'
        schema:
          type: string
          minLength: 1
      - name: only
        in: query
        description: Exactly the fields to learn from, whatever the form of the records.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: exclude
        in: query
        description: Fields to leave out.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        explode: false
      - name: history
        in: query
        description: 'Learn, and raise no alert. Default: false.'
        schema:
          type: boolean
      - name: learn
        in: query
        description: 'With false, judge and alert but teach nothing. Default: true.'
        schema:
          type: boolean
      - name: Idempotency-Key
        in: header
        description: A request repeated under one key gets the same reply, and is learned once.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/FeedStreamRequest'
              - $ref: '#/components/schemas/Records'
            example:
              records:
              - host: web-1
                latency: 121
              - host: web-1
                latency: 118
              - host: web-1
                latency: 125
              - host: web-1
                latency: 116
              - host: web-1
                latency: 122
              - host: web-1
                latency: 119
              - host: web-1
                latency: 127
              - host: web-1
                latency: 114
              - host: web-1
                latency: 120
              - host: web-1
                latency: 123
              - host: web-1
                latency: 117
              - host: web-1
                latency: 124
              - host: web-1
                latency: 119
              - host: web-1
                latency: 121
              - host: web-1
                latency: 115
              - host: web-1
                latency: 126
              - host: web-1
                latency: 120
              - host: web-1
                latency: 118
              - host: web-1
                latency: 122
              - host: web-1
                latency: 124
              - host: web-1
                latency: 119
              - host: web-1
                latency: 123
              - host: web-1
                latency: 117
              - host: web-1
                latency: 940
              - host: web-1
                latency: 985
              - host: web-1
                latency: 1020
          application/x-ndjson:
            schema:
              type: string
              description: A JSON record a line.
            example: '{"host":"web-1","latency":121}

              {"host":"web-1","latency":118}

              {"host":"web-1","latency":125}

              {"host":"web-1","latency":116}

              {"host":"web-1","latency":122}

              {"host":"web-1","latency":119}

              {"host":"web-1","latency":127}

              {"host":"web-1","latency":114}

              {"host":"web-1","latency":120}

              {"host":"web-1","latency":123}

              {"host":"web-1","latency":117}

              {"host":"web-1","latency":124}

              {"host":"web-1","latency":119}

              {"host":"web-1","latency":121}

              {"host":"web-1","latency":115}

              {"host":"web-1","latency":126}

              {"host":"web-1","latency":120}

              {"host":"web-1","latency":118}

              {"host":"web-1","latency":122}

              {"host":"web-1","latency":124}

              {"host":"web-1","latency":119}

              {"host":"web-1","latency":123}

              {"host":"web-1","latency":117}

              {"host":"web-1","latency":940}

              {"host":"web-1","latency":985}

              {"host":"web-1","latency":1020}

              '
          text/csv:
            schema:
              type: string
            example: 'host,latency

              web-1,121

              web-1,118

              web-1,125

              web-1,116

              web-1,122

              web-1,119

              web-1,127

              web-1,114

              web-1,120

              web-1,123

              web-1,117

              web-1,124

              web-1,119

              web-1,121

              web-1,115

              web-1,126

              web-1,120

              web-1,118

              web-1,122

              web-1,124

              web-1,119

              web-1,123

              web-1,117

              web-1,940

              web-1,985

              web-1,1020

              '
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Verdicts'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams:
    get:
      operationId: list_streams
      tags:
      - streams
      summary: List the streams.
      security:
      - key: []
      - {}
      parameters:
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StreamList'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/keys:
    get:
      operationId: list_keys
      tags:
      - streams
      summary: List a stream's keys.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      - name: contains
        in: query
        description: Only keys with this text in them, in either case.
        schema:
          type: string
          minLength: 0
      - name: state
        in: query
        description: Only keys in this state.
        schema:
          type: string
          enum:
          - warming_up
          - normal
          - alerting
          - silent
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyList'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/key:
    get:
      operationId: get_key
      tags:
      - streams
      summary: 'Read one key''s records, scores and expected range: the latest, or those of a range of time.'
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: since
        in: query
        description: 'Nothing from before this time: ISO 8601, or Unix seconds.'
        schema:
          type: string
      - name: until
        in: query
        description: Nothing from after this time.
        schema:
          type: string
      - name: key
        in: query
        description: The key; empty in a stream without `key_field`.
        example: web-1
        schema:
          type: string
          minLength: 0
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
    delete:
      operationId: forget_key
      tags:
      - streams
      summary: Forget one key, and close its alerts.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: key
        in: query
        description: The key; empty in a stream without `key_field`.
        example: web-1
        schema:
          type: string
          minLength: 0
      responses:
        '204':
          description: No Content
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/forecast:
    get:
      operationId: get_forecast
      tags:
      - streams
      summary: Forecast one key's fields, with a band for single records, and tell when each will reach its limit.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: key
        in: query
        description: The key; empty in a stream without `key_field`.
        example: web-1
        schema:
          type: string
          minLength: 0
      - name: horizon
        in: query
        description: 'Seconds from the key''s latest record, up to two weeks. Default: a day.'
        schema:
          anyOf:
          - type: number
            exclusiveMinimum: 0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
      - name: level
        in: query
        description: 'The share of single records that the band should hold. Default: 0.9.'
        schema:
          type: number
          exclusiveMinimum: 0
          exclusiveMaximum: 1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Forecast'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/peers:
    get:
      operationId: get_peers
      tags:
      - streams
      summary: 'Read one key''s values beside the median and the range of its peers'': the latest, or those of a range of
        time.'
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: since
        in: query
        description: 'Nothing from before this time: ISO 8601, or Unix seconds.'
        schema:
          type: string
      - name: until
        in: query
        description: Nothing from after this time.
        schema:
          type: string
      - name: key
        in: query
        description: The key; empty in a stream without `key_field`.
        example: web-1
        schema:
          type: string
          minLength: 0
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyAmongPeers'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/alerts:
    get:
      operationId: list_alerts
      tags:
      - streams
      summary: List a stream's alerts, newest first.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: since
        in: query
        description: 'Nothing from before this time: ISO 8601, or Unix seconds.'
        schema:
          type: string
      - name: until
        in: query
        description: Nothing from after this time.
        schema:
          type: string
      - name: key
        in: query
        description: The key; empty in a stream without `key_field`.
        example: web-1
        schema:
          type: string
          minLength: 0
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      - name: state
        in: query
        description: Only alerts in this state.
        schema:
          type: string
          enum:
          - open
          - closed
      - name: severity
        in: query
        description: Only alerts of this severity.
        schema:
          type: string
          enum:
          - warning
          - critical
      - name: incident
        in: query
        description: Only the alerts of this incident.
        schema:
          type: string
          minLength: 1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AlertList'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/alerts/{alert_id}:
    get:
      operationId: get_alert
      tags:
      - streams
      summary: Read an alert, with its key's records from before it opened to after it closed.
      security:
      - key: []
      - {}
      parameters:
      - name: alert_id
        in: path
        schema:
          type: string
          pattern: ^[0-9a-f]{31}$
        required: true
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AlertDetail'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
    patch:
      operationId: give_verdict
      tags:
      - streams
      summary: Say whether an alert was noise, was real, or is the new normal. Its key learns from that.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: alert_id
        in: path
        schema:
          type: string
          pattern: ^[0-9a-f]{31}$
        required: true
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/VerdictBody'
            example:
              verdict: real
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alert'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/incidents:
    get:
      operationId: list_incidents
      tags:
      - streams
      summary: List the incidents that a stream's alerts are in, newest first, with its own alerts alone.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      - name: state
        in: query
        description: Only incidents in this state.
        schema:
          type: string
          enum:
          - open
          - closed
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IncidentList'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/settings:
    get:
      operationId: get_settings
      tags:
      - streams
      summary: Read the settings that differ from their defaults, without what the records have settled.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StreamSettings'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/preview:
    post:
      operationId: preview_settings
      tags:
      - streams
      summary: Tell what a PUT of these settings would change, and what the stream would forget. Nothing is changed.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/StreamSettings'
            example:
              fields:
              - cpu
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/matches:
    get:
      operationId: count_matches
      tags:
      - streams
      summary: Count the keys that the `match` of a rule or a quiet time would take.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: match
        in: query
        description: The keys that it is for; `*` stands for any text.
        schema:
          type: string
          minLength: 1
          maxLength: 512
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Matches'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/incidents:
    get:
      operationId: list_all_incidents
      tags:
      - incidents
      summary: List the incidents of all streams, latest first.
      security:
      - key: []
      - {}
      parameters:
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      - name: scope
        in: query
        description: Only those of this scope.
        schema:
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
      - name: since
        in: query
        description: 'Nothing from before this time: ISO 8601, or Unix seconds.'
        schema:
          type: string
      - name: until
        in: query
        description: Nothing from after this time.
        schema:
          type: string
      - name: state
        in: query
        description: Only incidents in this state.
        schema:
          type: string
          enum:
          - open
          - closed
      - name: page
        in: query
        description: Only those that page, or only the others.
        schema:
          type: boolean
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IncidentList'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/incidents/{incident_id}:
    get:
      operationId: get_incident
      tags:
      - incidents
      summary: Read an incident, with its suspects and the events around it.
      security:
      - key: []
      - {}
      parameters:
      - name: incident_id
        in: path
        schema:
          type: string
          pattern: ^[0-9a-f]{31}$
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IncidentDetail'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
    patch:
      operationId: judge_incident
      tags:
      - incidents
      summary: Give one verdict to all of an incident's alerts.
      description: Where the service has keys, a scoring key is not enough.
      security:
      - key: []
      - {}
      parameters:
      - name: incident_id
        in: path
        schema:
          type: string
          pattern: ^[0-9a-f]{31}$
        required: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/VerdictBody'
            example:
              verdict: real
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IncidentDetail'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/incidents/{incident_id}/alerts:
    get:
      operationId: list_alerts_of_incident
      tags:
      - incidents
      summary: 'List an incident''s alerts: the critical ones first, and then by surprise.'
      security:
      - key: []
      - {}
      parameters:
      - name: incident_id
        in: path
        schema:
          type: string
          pattern: ^[0-9a-f]{31}$
        required: true
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      - name: state
        in: query
        description: Only incidents in this state.
        schema:
          type: string
          enum:
          - open
          - closed
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alerts'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/changes:
    get:
      operationId: list_changes
      tags:
      - incidents
      summary: List the keys that were farthest from their baselines in a time, alerting or not, the likeliest cause first.
      security:
      - key: []
      - {}
      parameters:
      - name: since
        in: query
        description: ISO 8601, or Unix seconds. Unless given, 15 minutes before `until`, or before now.
        schema:
          type: string
      - name: until
        in: query
        description: Unless given, each key's latest record.
        schema:
          type: string
      - name: scope
        in: query
        description: Only the streams of this scope.
        schema:
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
      - name: stream
        in: query
        description: Only this stream.
        schema:
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
      - name: limit
        in: query
        description: 'The most keys to list. Default: 20.'
        schema:
          type: integer
          minimum: 1
          maximum: 200
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Changes'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/events:
    post:
      operationId: add_event
      tags:
      - incidents
      summary: Note an event, such as a deploy, to be shown beside the incidents of its scope.
      security:
      - key: []
      - {}
      parameters: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewEvent'
            example:
              text: Deployed checkout 2.4
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Event'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
    get:
      operationId: list_events
      tags:
      - incidents
      summary: List the events, latest first.
      security:
      - key: []
      - {}
      parameters:
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      - name: scope
        in: query
        description: Only those of this scope.
        schema:
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
      - name: since
        in: query
        description: 'Nothing from before this time: ISO 8601, or Unix seconds.'
        schema:
          type: string
      - name: until
        in: query
        description: Nothing from after this time.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EventList'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/review:
    get:
      operationId: get_review
      tags:
      - incidents
      summary: Count each stream's pages, incidents, alerts and verdicts. Without `since`, those of the last week.
      security:
      - key: []
      - {}
      parameters:
      - name: limit
        in: query
        description: 'The most items on a page. Default: 200.'
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      - name: cursor
        in: query
        description: The previous page's `next`.
        schema:
          type: string
          minLength: 0
      - name: scope
        in: query
        description: Only those of this scope.
        schema:
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
      - name: since
        in: query
        description: 'Nothing from before this time: ISO 8601, or Unix seconds.'
        schema:
          type: string
      - name: until
        in: query
        description: Nothing from after this time.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Review'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/prometheus:
    post:
      operationId: remote_write
      tags:
      - streams
      summary: Feed a stream by Prometheus remote write 1.0. Each series is a key.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: history
        in: query
        description: 'Learn, and raise no alert. Default: false.'
        schema:
          type: boolean
      - name: learn
        in: query
        description: 'With false, judge and alert but teach nothing. Default: true.'
        schema:
          type: boolean
      requestBody:
        required: true
        content:
          application/x-protobuf:
            schema:
              type: string
              format: binary
      responses:
        '204':
          description: No Content
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/streams/{name}/otlp/v1/metrics:
    post:
      operationId: otlp_metrics
      tags:
      - streams
      summary: Feed a stream by OTLP over HTTP. The reply is OTLP's own message, in the request's encoding.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      - name: history
        in: query
        description: 'Learn, and raise no alert. Default: false.'
        schema:
          type: boolean
      - name: learn
        in: query
        description: 'With false, judge and alert but teach nothing. Default: true.'
        schema:
          type: boolean
      requestBody:
        required: true
        content:
          application/x-protobuf:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              type: string
              format: binary
      responses:
        '200':
          description: OK
          content:
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '400':
          description: The body cannot be read.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '401':
          description: The service has keys, and none of them was sent.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '403':
          description: The key may not do this, or there are no keys and the request is foreign or forwarded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '404':
          description: There is no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '409':
          description: The request contradicts what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '413':
          description: The body is past a limit.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '415':
          description: The media type or encoding is not one that this call reads.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '422':
          description: The request is readable, but cannot be used.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '429':
          description: Too much is waiting; see `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
        '503':
          description: Redis is away, loading, full or read-only, or its disk is full; see `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
            application/x-protobuf:
              schema: {}
            application/json:
              schema: {}
  /v1/streams/{name}/metrics:
    get:
      operationId: stream_metrics
      tags:
      - streams
      summary: Each key's latest value, band and score, for Prometheus to scrape.
      security:
      - key: []
      - {}
      parameters:
      - name: name
        in: path
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
        example: example
        required: true
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema: {}
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/cluster/isodata:
    post:
      operationId: cluster_points
      tags:
      - clustering
      summary: Cluster points, or the dark pixels of a picture.
      security:
      - key: []
      - {}
      parameters:
      - name: fields
        in: query
        description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: decimal
        in: query
        description: The decimal mark of a CSV, where its numbers leave that open.
        schema:
          type: string
          enum:
          - point
          - comma
      - name: date_order
        in: query
        description: Of dates such as 03/02/2026, where the others leave that open.
        schema:
          type: string
          enum:
          - day-first
          - month-first
          - year-first
      - name: sheet
        in: query
        description: 'Which of a workbook''s sheets to read. Unset: the largest.'
        schema:
          type: string
          minLength: 1
      - name: only
        in: query
        description: Exactly the fields to learn from, whatever the form of the records.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: exclude
        in: query
        description: Fields to leave out.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        explode: false
      - name: threshold
        in: query
        description: 'Chooses the threshold algorithm: no point ends farther than this from its centre.'
        schema:
          type: number
          exclusiveMinimum: 0
      - name: clusters
        in: query
        description: Chooses Ball and Hall's, aiming at this many. With neither, it finds the number itself.
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
      - name: min_size
        in: query
        description: 'Ball and Hall''s: a smaller cluster dissolves.'
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
      - name: max_spread
        in: query
        description: 'Ball and Hall''s: a cluster with a wider standard deviation splits.'
        schema:
          type: number
          exclusiveMinimum: 0
      - name: min_distance
        in: query
        description: 'Ball and Hall''s: centres that are closer merge.'
        schema:
          type: number
          minimum: 0
      - name: normalize
        in: query
        description: 'Distances in options are in the scaled units. Unset: `none`, or with no other option, found from the
          data.'
        schema:
          type: string
          enum:
          - none
          - minmax
          - standard
      - name: complement
        in: query
        description: 'Each point x in the unit cube becomes (x, 1 − x). Default: false.'
        schema:
          type: boolean
      - name: max_iterations
        in: query
        description: The most passes over the points.
        schema:
          type: integer
          minimum: 1
          maximum: 1000000
      - name: seed
        in: query
        description: 'The same request and seed give the same answer. Default: 0.'
        schema:
          type: integer
          minimum: 0
          maximum: 9007199254740992
      - name: skip_incomplete
        in: query
        description: 'Give a point with a missing value a null label, and cluster the rest. Default: false.'
        schema:
          type: boolean
      - name: sample
        in: query
        description: 'For a picture, how many dark pixels to draw: 1,000 unless given.'
        schema:
          type: integer
          minimum: 1
          maximum: 9007199254740992
      - name: Prefer
        in: header
        description: With `respond-async` the reply is a 202, whose `Location` is a job.
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/ClusterPointsRequest'
              - $ref: '#/components/schemas/Records'
            example:
              points:
              - - 0
                - 0
              - - 1
                - 0
              - - 9
                - 9
              - - 10
                - 9
              threshold: 3
          application/x-ndjson:
            schema:
              type: string
              description: A JSON record a line.
            example: '{"x":0,"y":0}

              {"x":1,"y":0}

              {"x":9,"y":9}

              {"x":10,"y":9}

              '
          text/csv:
            schema:
              type: string
            example: 'x,y

              0,0

              1,0

              9,9

              10,9

              '
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
          image/png:
            schema:
              type: string
              format: binary
          image/bmp:
            schema:
              type: string
              format: binary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Clustering'
        '202':
          description: Accepted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/records/read:
    post:
      operationId: read_records
      tags:
      - records
      summary: The fields and numbers that training would take from this body.
      security:
      - key: []
      - {}
      parameters:
      - name: fields
        in: query
        description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: decimal
        in: query
        description: The decimal mark of a CSV, where its numbers leave that open.
        schema:
          type: string
          enum:
          - point
          - comma
      - name: date_order
        in: query
        description: Of dates such as 03/02/2026, where the others leave that open.
        schema:
          type: string
          enum:
          - day-first
          - month-first
          - year-first
      - name: sheet
        in: query
        description: 'Which of a workbook''s sheets to read. Unset: the largest.'
        schema:
          type: string
          minLength: 1
      - name: only
        in: query
        description: Exactly the fields to learn from, whatever the form of the records.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        explode: false
      - name: exclude
        in: query
        description: Fields to leave out.
        schema:
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        explode: false
      - name: cells
        in: query
        description: 'Also give every column as text, as it was posted. Default: false.'
        schema:
          type: boolean
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/ReadRecordsRequest'
              - $ref: '#/components/schemas/Records'
            example:
              fields:
              - weight
              - height
              records:
              - - 77
                - 182
              - - 58
                - 161
              - - 53
                - 161
              - - 68
                - 177
              - - 59
                - 157
              - - 76
                - 170
              - - 76
                - 167
              - - 69
                - 186
              - - 71
                - 178
              - - 65
                - 171
              - - 70
                - 175
              - - 51
                - 161
              - - 64
                - 168
              - - 52
                - 163
              - - 65
                - 166
              - - 92
                - 187
              - - 62
                - 168
              - - 76
                - 197
              - - 61
                - 175
              - - 66
                - 173
          application/x-ndjson:
            schema:
              type: string
              description: A JSON record a line.
            example: '{"weight":77,"height":182}

              {"weight":58,"height":161}

              {"weight":53,"height":161}

              {"weight":68,"height":177}

              {"weight":59,"height":157}

              {"weight":76,"height":170}

              {"weight":76,"height":167}

              {"weight":69,"height":186}

              {"weight":71,"height":178}

              {"weight":65,"height":171}

              {"weight":70,"height":175}

              {"weight":51,"height":161}

              {"weight":64,"height":168}

              {"weight":52,"height":163}

              {"weight":65,"height":166}

              {"weight":92,"height":187}

              {"weight":62,"height":168}

              {"weight":76,"height":197}

              {"weight":61,"height":175}

              {"weight":66,"height":173}

              '
          text/csv:
            schema:
              type: string
            example: 'weight,height

              77,182

              58,161

              53,161

              68,177

              59,157

              76,170

              76,167

              69,186

              71,178

              65,171

              70,175

              51,161

              64,168

              52,163

              65,166

              92,187

              62,168

              76,197

              61,175

              66,173

              '
          application/vnd.apache.parquet:
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema:
              type: string
              format: binary
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reading'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '415':
          $ref: '#/components/responses/Problem415'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /health:
    get:
      operationId: get_health
      tags:
      - operations
      summary: 'Whether the service can do its work: 503, with the cause, if Redis would refuse a write.'
      security: []
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          $ref: '#/components/responses/Problem503'
  /health/live:
    get:
      operationId: get_liveness
      tags:
      - operations
      summary: Whether the process serves.
      security: []
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Liveness'
        '503':
          $ref: '#/components/responses/Problem503'
  /metrics:
    get:
      operationId: get_metrics
      tags:
      - operations
      summary: Prometheus metrics, summed over this replica's workers.
      security:
      - key: []
      - {}
      parameters: []
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema: {}
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/jobs/{job_id}:
    get:
      operationId: get_job
      tags:
      - operations
      summary: 'The progress or the result of a fit that was started with `Prefer: respond-async`.'
      security:
      - key: []
      - {}
      parameters:
      - name: job_id
        in: path
        schema:
          type: string
          pattern: ^[0-9a-f]{32}$
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Problem400'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '429':
          $ref: '#/components/responses/Problem429'
        '503':
          $ref: '#/components/responses/Problem503'
  /openapi.yaml:
    get:
      operationId: get_specification
      tags:
      - operations
      summary: This specification.
      security: []
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/yaml:
              schema: {}
        '403':
          $ref: '#/components/responses/Problem403'
        '503':
          $ref: '#/components/responses/Problem503'
components:
  schemas:
    Records:
      type: array
      description: Objects, arrays or bare numbers. `points` and `metrics` are other names for `records`.
      items:
        anyOf:
        - type: object
          additionalProperties: true
        - type: array
          items:
            type:
            - number
            - string
            - 'null'
        - type:
          - number
          - string
          - 'null'
    Problem:
      type: object
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        detail:
          type: string
          description: The cause, and the way out.
      required:
      - detail
      - status
      - title
      - type
      additionalProperties: false
    TrainModelRequest:
      type: object
      properties:
        records:
          $ref: '#/components/schemas/Records'
        points:
          $ref: '#/components/schemas/Records'
        metrics:
          $ref: '#/components/schemas/Records'
        activate:
          description: 'With false the version is only stored, and can be scored by number. Default: true.'
          type: boolean
        fields:
          description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        decimal:
          description: The decimal mark of a CSV, where its numbers leave that open.
          type: string
          enum:
          - point
          - comma
        date_order:
          description: Of dates such as 03/02/2026, where the others leave that open.
          type: string
          enum:
          - day-first
          - month-first
          - year-first
        sheet:
          description: 'Which of a workbook''s sheets to read. Unset: the largest.'
          type: string
          minLength: 1
        only:
          description: Exactly the fields to learn from, whatever the form of the records.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        exclude:
          description: Fields to leave out.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        by:
          description: Fields of text, such as the route. Each segment gets its own density and threshold.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        family:
          description: 'The kind of density; `auto` picks by held-out likelihood. Default: "auto".'
          type: string
          enum:
          - auto
          - normal
          - gamma
          - lognormal
          - mixture
          - skewed
        false_alarm_rate:
          description: The share of new records like the training ones to flag. 0.001 unless `threshold` is given.
          type: number
          exclusiveMinimum: 0
          exclusiveMaximum: 1
        threshold:
          description: A score to flag above, instead of a rate.
          type: number
        robust:
          description: Leave anomalies out of the fit. True for `auto` and `mixture` unless given.
          type: boolean
        method:
          description: 'Gamma: maximum likelihood (the default), or moments.'
          type: string
          enum:
          - mle
          - moments
        location:
          description: 'Gamma: where the density starts (0 by default), or `fit`.'
          anyOf:
          - type: number
          - type: string
            enum:
            - fit
        components:
          description: 'Mixture: how many, or `auto` (the default).'
          anyOf:
          - type: integer
            minimum: 1
            maximum: 9007199254740992
          - type: string
            enum:
            - auto
        start:
          description: 'Mixture: starting `weights`, `means` and `covariances`.'
          type: object
          additionalProperties: true
        max_iterations:
          description: 'Mixture: the most EM steps.'
          type: integer
          minimum: 1
          maximum: 100000
        tolerance:
          description: 'Mixture: EM stops when the log-likelihood has less than this left to gain a record.'
          type: number
          minimum: 0
        seed:
          description: 'The same records, options and seed give the same model. Default: 0.'
          type: integer
          minimum: 0
          maximum: 9007199254740992
      additionalProperties: false
    Model:
      type: object
      properties:
        version:
          type: integer
        created:
          type: string
        family:
          type: string
        fields:
          type: array
          items:
            type: string
        threshold:
          type: number
        false_alarm_rate:
          type: number
        by:
          type: array
          description: The fields that tell its segments apart, if it has any.
          items:
            type: string
        name:
          type: string
        format:
          type: integer
          description: The number of this document's format.
        parameters:
          type: object
          description: The density, in the caller's units.
          additionalProperties: {}
        calibration:
          type: object
          description: How scores become p-values.
          additionalProperties: {}
        selection:
          type: object
          description: What `auto` compared, and why this density won.
          additionalProperties: {}
        training:
          type: object
          description: '`records`, `incomplete`, `set_aside`, `log_likelihood` and `converged`.'
          additionalProperties: {}
        reference:
          type: object
          description: The training records in brief, which drift is measured from.
          additionalProperties: {}
        segments:
          type: array
          description: 'With `by`: each one''s `key` and model. The rest is then the pooled model.'
          items:
            type: object
            additionalProperties: {}
        ignored_fields:
          type: array
          items:
            type: string
        warnings:
          type: array
          items:
            type: string
        active:
          type: integer
          description: In the reply to a PATCH, the version that is now active.
      required:
      - calibration
      - created
      - false_alarm_rate
      - family
      - fields
      - format
      - ignored_fields
      - name
      - parameters
      - threshold
      - version
      - warnings
      additionalProperties: false
    Job:
      type: object
      properties:
        id:
          type: string
        kind:
          type: string
          description: '`training` or `clustering`.'
        state:
          type: string
          description: '`running`, `done` or `failed`.'
        progress:
          type: number
          description: From 0 to 1.
        result:
          type:
          - object
          - 'null'
          description: The reply that the request would have had.
          additionalProperties: {}
        error:
          anyOf:
          - $ref: '#/components/schemas/Problem'
          - type: 'null'
      required:
      - error
      - id
      - kind
      - progress
      - result
      - state
      additionalProperties: false
    ScoreRecordsRequest:
      type: object
      properties:
        records:
          $ref: '#/components/schemas/Records'
        points:
          $ref: '#/components/schemas/Records'
        metrics:
          $ref: '#/components/schemas/Records'
        fields:
          description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        decimal:
          description: The decimal mark of a CSV, where its numbers leave that open.
          type: string
          enum:
          - point
          - comma
        date_order:
          description: Of dates such as 03/02/2026, where the others leave that open.
          type: string
          enum:
          - day-first
          - month-first
          - year-first
        sheet:
          description: 'Which of a workbook''s sheets to read. Unset: the largest.'
          type: string
          minLength: 1
        false_alarm_rate:
          description: The share of new records like the training ones to flag.
          type: number
          exclusiveMinimum: 0
          exclusiveMaximum: 1
        threshold:
          description: A score to flag above, instead of a rate.
          type: number
        version:
          description: The active version unless given.
          type: integer
          minimum: 1
          maximum: 9007199254740992
        explain:
          description: 'Say which fields are to blame for each flag. Default: false.'
          type: boolean
        responsibilities:
          description: 'Give each mixture component''s share of each record. Default: false.'
          type: boolean
        partial:
          description: 'Score an incomplete record on the fields that it has. Default: false.'
          type: boolean
        track:
          description: 'With false the records do not count as traffic, for drift. Default: true.'
          type: boolean
      additionalProperties: false
    RecordError:
      type: object
      properties:
        index:
          type: integer
          description: The record's place in the request, from 0.
        field:
          type:
          - string
          - 'null'
          description: Null if the record is malformed as a whole.
        message:
          type: string
      required:
      - field
      - index
      - message
      additionalProperties: false
    BlamedField:
      type: object
      properties:
        name:
          type: string
        value:
          type:
          - number
          - 'null'
        expected:
          type:
          - number
          - 'null'
          description: What the other fields suggest.
        low:
          type:
          - number
          - 'null'
        high:
          type:
          - number
          - 'null'
        share:
          type: number
          description: This field's part of the surprise, from 0 to 1.
      required:
      - expected
      - high
      - low
      - name
      - share
      - value
      additionalProperties: false
    Explanation:
      type: object
      properties:
        index:
          type: integer
        fields:
          type: array
          description: The most surprising first.
          items:
            $ref: '#/components/schemas/BlamedField'
      required:
      - fields
      - index
      additionalProperties: false
    Scores:
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        threshold:
          type: number
        scores:
          type: array
          description: Negative log-likelihoods, in nats, capped at 1e300.
          items:
            type:
            - number
            - 'null'
        flags:
          type: array
          description: Whether the score is above the threshold.
          items:
            type:
            - boolean
            - 'null'
        p_values:
          type: array
          description: The chance that a normal record scores as high.
          items:
            type:
            - number
            - 'null'
        partial:
          type: array
          description: The records that were scored on some of the fields.
          items:
            type: integer
        thresholds:
          type: array
          description: With segments, the threshold that judged the record.
          items:
            type:
            - number
            - 'null'
        pooled:
          type: array
          description: With segments, the records whose own is too small or new.
          items:
            type: integer
        errors:
          type: array
          items:
            $ref: '#/components/schemas/RecordError'
        error_count:
          type: integer
          description: How many records have errors, listed or not.
        explanations:
          type: array
          description: With `explain`, one for each flagged record.
          items:
            $ref: '#/components/schemas/Explanation'
        responsibilities:
          type: array
          description: With `responsibilities`.
          items:
            type:
            - array
            - 'null'
            items:
              type: number
        components:
          type: array
          description: With `responsibilities`, the likeliest component.
          items:
            type:
            - integer
            - 'null'
      required:
      - errors
      - flags
      - model
      - p_values
      - partial
      - scores
      - threshold
      - version
      additionalProperties: false
    FitCurveRequest:
      type: object
      properties:
        records:
          $ref: '#/components/schemas/Records'
        points:
          $ref: '#/components/schemas/Records'
        metrics:
          $ref: '#/components/schemas/Records'
        fields:
          description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        decimal:
          description: The decimal mark of a CSV, where its numbers leave that open.
          type: string
          enum:
          - point
          - comma
        date_order:
          description: Of dates such as 03/02/2026, where the others leave that open.
          type: string
          enum:
          - day-first
          - month-first
          - year-first
        sheet:
          description: 'Which of a workbook''s sheets to read. Unset: the largest.'
          type: string
          minLength: 1
        only:
          description: Exactly the fields to learn from, whatever the form of the records.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        exclude:
          description: Fields to leave out.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        family:
          description: 'The kind of density. Default: "auto".'
          type: string
          enum:
          - auto
          - normal
          - gamma
          - lognormal
          - mixture
          - skewed
        at:
          description: The values at which to give the density.
          type: array
          items:
            type: number
          minItems: 1
          maxItems: 10000
      additionalProperties: false
    Curve:
      type: object
      properties:
        family:
          type: string
        parameters:
          type: object
          description: As in a model.
          additionalProperties: {}
        densities:
          type: array
          description: One for each of `at`.
          items:
            type:
            - number
            - 'null'
      required:
      - densities
      - family
      - parameters
      additionalProperties: false
    ModelSummary:
      type: object
      properties:
        version:
          type: integer
        created:
          type: string
        family:
          type: string
        fields:
          type: array
          items:
            type: string
        threshold:
          type: number
        false_alarm_rate:
          type: number
        by:
          type: array
          description: The fields that tell its segments apart, if it has any.
          items:
            type: string
        records:
          type:
          - integer
          - 'null'
          description: How many it was trained on.
        segments:
          type: integer
          description: With `by`, how many have a model of their own.
        name:
          type: string
        active:
          type:
          - integer
          - 'null'
      required:
      - active
      - created
      - false_alarm_rate
      - family
      - fields
      - name
      - records
      - threshold
      - version
      additionalProperties: false
    ModelList:
      type: object
      properties:
        models:
          type: array
          items:
            $ref: '#/components/schemas/ModelSummary'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page, or null on the last.
      required:
      - models
      - next
      additionalProperties: false
    ModelChange:
      type: object
      properties:
        false_alarm_rate:
          description: The share of new records like the training ones to flag.
          type: number
          exclusiveMinimum: 0
          exclusiveMaximum: 1
        threshold:
          description: A score to flag above, instead of a rate.
          type: number
        active:
          description: The version to roll back or forward to.
          type: integer
          minimum: 1
          maximum: 9007199254740992
      additionalProperties: false
    FieldShift:
      type: object
      properties:
        name:
          type: string
        shift:
          type: number
          description: How far it is from its training records, about in standard deviations.
        drifting:
          type: boolean
          description: Whether its own values have changed by more than chance allows.
      required:
      - drifting
      - name
      - shift
      additionalProperties: false
    DriftingSegment:
      type: object
      properties:
        key:
          type:
          - string
          - 'null'
          description: Null for the records that the pooled model judged.
        records:
          type: integer
        flag_rate:
          type: number
      required:
      - flag_rate
      - key
      - records
      additionalProperties: false
    Drift:
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        state:
          type: string
          description: '`unknown` with under 200 records; then `steady` or `drifting`.'
        records:
          type: integer
        flag_rate:
          type:
          - number
          - 'null'
          description: The share of them that was flagged.
        false_alarm_rate:
          type: number
          description: The share that should be.
        fields:
          type: array
          description: The most shifted first.
          items:
            $ref: '#/components/schemas/FieldShift'
        segments:
          type: array
          description: Up to 20 that have too many rare records, those with the most flags first.
          items:
            $ref: '#/components/schemas/DriftingSegment'
      required:
      - false_alarm_rate
      - fields
      - flag_rate
      - model
      - records
      - segments
      - state
      - version
      additionalProperties: false
    VersionSummary:
      type: object
      properties:
        version:
          type: integer
        created:
          type: string
        family:
          type: string
        fields:
          type: array
          items:
            type: string
        threshold:
          type: number
        false_alarm_rate:
          type: number
        by:
          type: array
          description: The fields that tell its segments apart, if it has any.
          items:
            type: string
        records:
          type:
          - integer
          - 'null'
          description: How many it was trained on.
        segments:
          type: integer
          description: With `by`, how many have a model of their own.
      required:
      - created
      - false_alarm_rate
      - family
      - fields
      - records
      - threshold
      - version
      additionalProperties: false
    VersionList:
      type: object
      properties:
        active:
          type:
          - integer
          - 'null'
        versions:
          type: array
          description: Oldest first.
          items:
            $ref: '#/components/schemas/VersionSummary'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page, or null on the last.
      required:
      - active
      - next
      - versions
      additionalProperties: false
    StreamSettings:
      type: object
      properties:
        direction:
          description: The way that a change must go to alert.
          anyOf:
          - type: string
            enum:
            - both
            - up
            - down
          - type: object
            additionalProperties:
              type: string
              enum:
              - both
              - up
              - down
          - type: 'null'
        min_change:
          description: 'The smallest change that alerts: in the caller''s units, or a share of the expected value, as `"20%"`.'
          anyOf:
          - anyOf:
            - type: number
              minimum: 0
            - type: string
              pattern: '%$'
          - type: object
            additionalProperties:
              anyOf:
              - type: number
                minimum: 0
              - type: string
                pattern: '%$'
          - type: 'null'
        sensitivity:
          description: How readily alerts open; `medium` at first.
          anyOf:
          - type: string
            enum:
            - low
            - medium
            - high
          - type: 'null'
        alert_after:
          description: An alert needs at least this many flags close together.
          anyOf:
          - type: integer
            minimum: 1
            maximum: 1000000
          - type: 'null'
        labels:
          description: Added to each alert, for routing.
          anyOf:
          - type: object
            additionalProperties:
              type: string
          - type: 'null'
        page:
          description: Whether its alerts page; `auto` at first, which leaves it to their incident.
          anyOf:
          - type: string
            enum:
            - auto
            - always
            - never
          - type: 'null'
        unit:
          description: 'How to write values: `seconds`, `bytes`, `ratio`, or any text.'
          anyOf:
          - type: string
            minLength: 1
            maxLength: 32
          - type: object
            additionalProperties:
              type: string
              minLength: 1
              maxLength: 32
          - type: 'null'
        annotations:
          description: Texts for each alert, such as `runbook_url`. `{key}` and `{LABEL}` in them are filled in.
          anyOf:
          - type: object
            additionalProperties:
              type: string
          - type: 'null'
        ceiling:
          description: A value above this opens an alert, whatever has been learned. For a counter, it is a rate.
          anyOf:
          - type: number
          - type: object
            additionalProperties:
              type: number
          - type: 'null'
        floor:
          description: A value below this opens an alert, whatever has been learned. For a counter, it is a rate.
          anyOf:
          - type: number
          - type: object
            additionalProperties:
              type: number
          - type: 'null'
        outliers:
          description: 'With `peers`: alert on a key that stays unlike three or more live peers.'
          anyOf:
          - type: boolean
          - type: 'null'
        key_field:
          description: The field or fields that name the host or sensor.
          anyOf:
          - type: string
            minLength: 1
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 0
          - type: 'null'
        time_field:
          description: 'The field with each record''s time: ISO 8601, or Unix seconds or milliseconds.'
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
        fields:
          description: The fields to learn. Unless given, the first batch settles them.
          anyOf:
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 1
          - type: 'null'
        exclude:
          description: Fields not to learn.
          anyOf:
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 0
          - type: 'null'
        counters:
          description: Fields that only rise. They are judged as rates.
          anyOf:
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 0
          - type: 'null'
        model:
          description: A trained model whose scores to use.
          anyOf:
          - type: string
            minLength: 1
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
          - type: 'null'
        false_alarm_rate:
          description: The share of normal records to flag; 0.001 at first.
          anyOf:
          - type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 1
          - type: 'null'
        warm_up:
          description: The records that a key needs before it is judged; 200 at first. A quarter will do once they span seven
            weeks.
          anyOf:
          - type: integer
            minimum: 0
            maximum: 1000000000
          - type: 'null'
        season:
          description: A period in seconds, `auto` or `none`.
          anyOf:
          - type: string
            enum:
            - auto
            - none
          - anyOf:
            - type: number
              exclusiveMinimum: 0
              exclusiveMaximum: 3200000000.0
            - type: string
              pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
              maxLength: 64
          - type: 'null'
        learn:
          description: With false, the baselines are frozen.
          anyOf:
          - type: boolean
          - type: 'null'
        silent_after:
          description: Seconds without a record after which a key opens an alert.
          anyOf:
          - type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        expire_after:
          description: Seconds without a record after which a key is forgotten.
          anyOf:
          - type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        timezone:
          description: An IANA name. Days and weeks follow its clocks; `UTC` at first.
          anyOf:
          - type: string
            minLength: 1
            maxLength: 64
          - type: 'null'
        adapt_after:
          description: Seconds for which a change must last to become the new normal; a day at first.
          anyOf:
          - type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        rules:
          description: Settings for some keys. The first that matches a key holds.
          anyOf:
          - type: array
            items:
              type: object
              properties:
                direction:
                  description: The way that a change must go to alert.
                  anyOf:
                  - type: string
                    enum:
                    - both
                    - up
                    - down
                  - type: object
                    additionalProperties:
                      type: string
                      enum:
                      - both
                      - up
                      - down
                min_change:
                  description: 'The smallest change that alerts: in the caller''s units, or a share of the expected value,
                    as `"20%"`.'
                  anyOf:
                  - anyOf:
                    - type: number
                      minimum: 0
                    - type: string
                      pattern: '%$'
                  - type: object
                    additionalProperties:
                      anyOf:
                      - type: number
                        minimum: 0
                      - type: string
                        pattern: '%$'
                sensitivity:
                  description: How readily alerts open; `medium` at first.
                  type: string
                  enum:
                  - low
                  - medium
                  - high
                alert_after:
                  description: An alert needs at least this many flags close together.
                  type: integer
                  minimum: 1
                  maximum: 1000000
                labels:
                  description: Added to each alert, for routing.
                  type: object
                  additionalProperties:
                    type: string
                page:
                  description: Whether its alerts page; `auto` at first, which leaves it to their incident.
                  type: string
                  enum:
                  - auto
                  - always
                  - never
                unit:
                  description: 'How to write values: `seconds`, `bytes`, `ratio`, or any text.'
                  anyOf:
                  - type: string
                    minLength: 1
                    maxLength: 32
                  - type: object
                    additionalProperties:
                      type: string
                      minLength: 1
                      maxLength: 32
                annotations:
                  description: Texts for each alert, such as `runbook_url`. `{key}` and `{LABEL}` in them are filled in.
                  type: object
                  additionalProperties:
                    type: string
                ceiling:
                  description: A value above this opens an alert, whatever has been learned. For a counter, it is a rate.
                  anyOf:
                  - type: number
                  - type: object
                    additionalProperties:
                      type: number
                floor:
                  description: A value below this opens an alert, whatever has been learned. For a counter, it is a rate.
                  anyOf:
                  - type: number
                  - type: object
                    additionalProperties:
                      type: number
                outliers:
                  description: 'With `peers`: alert on a key that stays unlike three or more live peers.'
                  type: boolean
                match:
                  description: The keys that it is for; `*` stands for any text.
                  type: string
                  minLength: 1
                  maxLength: 512
                type:
                  description: What a Prometheus or OTLP series is.
                  type: string
                  enum:
                  - counter
                  - gauge
              required:
              - match
              additionalProperties: false
          - type: 'null'
        quiet:
          description: Times whose records are scored, but neither teach nor alert.
          anyOf:
          - type: array
            items:
              type: object
              properties:
                start:
                  description: ISO 8601, or Unix seconds.
                  anyOf:
                  - type: number
                    minimum: 0
                    exclusiveMaximum: 3200000000000.0
                  - type: string
                    minLength: 1
                    maxLength: 64
                end:
                  description: ISO 8601, or Unix seconds.
                  anyOf:
                  - type: number
                    minimum: 0
                    exclusiveMaximum: 3200000000000.0
                  - type: string
                    minLength: 1
                    maxLength: 64
                match:
                  description: The keys that it is for; `*` stands for any text.
                  type: string
                  minLength: 1
                  maxLength: 512
                repeat:
                  description: How it comes round again, by the stream's `timezone`.
                  type: string
                  enum:
                  - daily
                  - weekly
                  - monthly
                  - yearly
              required:
              - start
              - end
              additionalProperties: false
          - type: 'null'
        peers:
          description: The key fields, or labels, in which like keys differ. A new key starts from its peers' baseline.
          anyOf:
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 0
          - type: 'null'
        query:
          description: PromQL to ask of the operator's Prometheus. Each series of the answer is a key.
          anyOf:
          - type: string
            minLength: 1
            maxLength: 16384
          - type: 'null'
        step:
          description: Seconds between two samples of `query`; 60 at first.
          anyOf:
          - type: integer
            minimum: 1
            maximum: 86400
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        backfill:
          description: Seconds of `query`'s past to learn first; two weeks at first.
          anyOf:
          - type: number
            minimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        scope:
          description: Streams with one scope share incidents; `default` at first.
          anyOf:
          - type: string
            minLength: 1
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
          - type: 'null'
        pages_per_week:
          description: With more incidents than this, only those that stand out from its past ones page; 7 at first.
          anyOf:
          - type: number
            exclusiveMinimum: 0
          - type: 'null'
        warn_ahead:
          description: Alert when a trend will reach a ceiling or floor within so many seconds; 3 days at first, and 0 for
            never.
          anyOf:
          - type: number
            minimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        name:
          description: Changes nothing.
          readOnly: true
        records:
          description: Changes nothing.
          readOnly: true
        keys:
          description: Changes nothing.
          readOnly: true
        flagged:
          description: Changes nothing.
          readOnly: true
        open_alerts:
          description: Changes nothing.
          readOnly: true
        late:
          description: Changes nothing.
          readOnly: true
        skipped:
          description: Changes nothing.
          readOnly: true
        last_arrival:
          description: Changes nothing.
          readOnly: true
        last_error:
          description: Changes nothing.
          readOnly: true
        warnings:
          description: Changes nothing.
          readOnly: true
        blind:
          description: Changes nothing.
          readOnly: true
        timed:
          description: Changes nothing.
          readOnly: true
      additionalProperties: false
    Stream:
      type: object
      properties:
        direction:
          description: The way that a change must go to alert.
          anyOf:
          - type: string
            enum:
            - both
            - up
            - down
          - type: object
            additionalProperties:
              type: string
              enum:
              - both
              - up
              - down
          - type: 'null'
        min_change:
          description: 'The smallest change that alerts: in the caller''s units, or a share of the expected value, as `"20%"`.'
          anyOf:
          - anyOf:
            - type: number
              minimum: 0
            - type: string
              pattern: '%$'
          - type: object
            additionalProperties:
              anyOf:
              - type: number
                minimum: 0
              - type: string
                pattern: '%$'
          - type: 'null'
        sensitivity:
          description: How readily alerts open; `medium` at first.
          anyOf:
          - type: string
            enum:
            - low
            - medium
            - high
          - type: 'null'
        alert_after:
          description: An alert needs at least this many flags close together.
          anyOf:
          - type: integer
            minimum: 1
            maximum: 1000000
          - type: 'null'
        labels:
          description: Added to each alert, for routing.
          anyOf:
          - type: object
            additionalProperties:
              type: string
          - type: 'null'
        page:
          description: Whether its alerts page; `auto` at first, which leaves it to their incident.
          anyOf:
          - type: string
            enum:
            - auto
            - always
            - never
          - type: 'null'
        unit:
          description: 'How to write values: `seconds`, `bytes`, `ratio`, or any text.'
          anyOf:
          - type: string
            minLength: 1
            maxLength: 32
          - type: object
            additionalProperties:
              type: string
              minLength: 1
              maxLength: 32
          - type: 'null'
        annotations:
          description: Texts for each alert, such as `runbook_url`. `{key}` and `{LABEL}` in them are filled in.
          anyOf:
          - type: object
            additionalProperties:
              type: string
          - type: 'null'
        ceiling:
          description: A value above this opens an alert, whatever has been learned. For a counter, it is a rate.
          anyOf:
          - type: number
          - type: object
            additionalProperties:
              type: number
          - type: 'null'
        floor:
          description: A value below this opens an alert, whatever has been learned. For a counter, it is a rate.
          anyOf:
          - type: number
          - type: object
            additionalProperties:
              type: number
          - type: 'null'
        outliers:
          description: 'With `peers`: alert on a key that stays unlike three or more live peers.'
          anyOf:
          - type: boolean
          - type: 'null'
        key_field:
          description: The field or fields that name the host or sensor.
          anyOf:
          - type: string
            minLength: 1
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 0
          - type: 'null'
        time_field:
          description: 'The field with each record''s time: ISO 8601, or Unix seconds or milliseconds.'
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
        fields:
          description: The fields to learn. Unless given, the first batch settles them.
          anyOf:
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 1
          - type: 'null'
        exclude:
          description: Fields not to learn.
          anyOf:
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 0
          - type: 'null'
        counters:
          description: Fields that only rise. They are judged as rates.
          anyOf:
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 0
          - type: 'null'
        model:
          description: A trained model whose scores to use.
          anyOf:
          - type: string
            minLength: 1
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
          - type: 'null'
        false_alarm_rate:
          description: The share of normal records to flag; 0.001 at first.
          anyOf:
          - type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 1
          - type: 'null'
        warm_up:
          description: The records that a key needs before it is judged; 200 at first. A quarter will do once they span seven
            weeks.
          anyOf:
          - type: integer
            minimum: 0
            maximum: 1000000000
          - type: 'null'
        season:
          description: A period in seconds, `auto` or `none`.
          anyOf:
          - type: string
            enum:
            - auto
            - none
          - anyOf:
            - type: number
              exclusiveMinimum: 0
              exclusiveMaximum: 3200000000.0
            - type: string
              pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
              maxLength: 64
          - type: 'null'
        learn:
          description: With false, the baselines are frozen.
          anyOf:
          - type: boolean
          - type: 'null'
        silent_after:
          description: Seconds without a record after which a key opens an alert.
          anyOf:
          - type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        expire_after:
          description: Seconds without a record after which a key is forgotten.
          anyOf:
          - type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        timezone:
          description: An IANA name. Days and weeks follow its clocks; `UTC` at first.
          anyOf:
          - type: string
            minLength: 1
            maxLength: 64
          - type: 'null'
        adapt_after:
          description: Seconds for which a change must last to become the new normal; a day at first.
          anyOf:
          - type: number
            exclusiveMinimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        rules:
          description: Settings for some keys. The first that matches a key holds.
          anyOf:
          - type: array
            items:
              type: object
              properties:
                direction:
                  description: The way that a change must go to alert.
                  anyOf:
                  - type: string
                    enum:
                    - both
                    - up
                    - down
                  - type: object
                    additionalProperties:
                      type: string
                      enum:
                      - both
                      - up
                      - down
                min_change:
                  description: 'The smallest change that alerts: in the caller''s units, or a share of the expected value,
                    as `"20%"`.'
                  anyOf:
                  - anyOf:
                    - type: number
                      minimum: 0
                    - type: string
                      pattern: '%$'
                  - type: object
                    additionalProperties:
                      anyOf:
                      - type: number
                        minimum: 0
                      - type: string
                        pattern: '%$'
                sensitivity:
                  description: How readily alerts open; `medium` at first.
                  type: string
                  enum:
                  - low
                  - medium
                  - high
                alert_after:
                  description: An alert needs at least this many flags close together.
                  type: integer
                  minimum: 1
                  maximum: 1000000
                labels:
                  description: Added to each alert, for routing.
                  type: object
                  additionalProperties:
                    type: string
                page:
                  description: Whether its alerts page; `auto` at first, which leaves it to their incident.
                  type: string
                  enum:
                  - auto
                  - always
                  - never
                unit:
                  description: 'How to write values: `seconds`, `bytes`, `ratio`, or any text.'
                  anyOf:
                  - type: string
                    minLength: 1
                    maxLength: 32
                  - type: object
                    additionalProperties:
                      type: string
                      minLength: 1
                      maxLength: 32
                annotations:
                  description: Texts for each alert, such as `runbook_url`. `{key}` and `{LABEL}` in them are filled in.
                  type: object
                  additionalProperties:
                    type: string
                ceiling:
                  description: A value above this opens an alert, whatever has been learned. For a counter, it is a rate.
                  anyOf:
                  - type: number
                  - type: object
                    additionalProperties:
                      type: number
                floor:
                  description: A value below this opens an alert, whatever has been learned. For a counter, it is a rate.
                  anyOf:
                  - type: number
                  - type: object
                    additionalProperties:
                      type: number
                outliers:
                  description: 'With `peers`: alert on a key that stays unlike three or more live peers.'
                  type: boolean
                match:
                  description: The keys that it is for; `*` stands for any text.
                  type: string
                  minLength: 1
                  maxLength: 512
                type:
                  description: What a Prometheus or OTLP series is.
                  type: string
                  enum:
                  - counter
                  - gauge
              required:
              - match
              additionalProperties: false
          - type: 'null'
        quiet:
          description: Times whose records are scored, but neither teach nor alert.
          anyOf:
          - type: array
            items:
              type: object
              properties:
                start:
                  description: ISO 8601, or Unix seconds.
                  anyOf:
                  - type: number
                    minimum: 0
                    exclusiveMaximum: 3200000000000.0
                  - type: string
                    minLength: 1
                    maxLength: 64
                end:
                  description: ISO 8601, or Unix seconds.
                  anyOf:
                  - type: number
                    minimum: 0
                    exclusiveMaximum: 3200000000000.0
                  - type: string
                    minLength: 1
                    maxLength: 64
                match:
                  description: The keys that it is for; `*` stands for any text.
                  type: string
                  minLength: 1
                  maxLength: 512
                repeat:
                  description: How it comes round again, by the stream's `timezone`.
                  type: string
                  enum:
                  - daily
                  - weekly
                  - monthly
                  - yearly
              required:
              - start
              - end
              additionalProperties: false
          - type: 'null'
        peers:
          description: The key fields, or labels, in which like keys differ. A new key starts from its peers' baseline.
          anyOf:
          - type: array
            items:
              type: string
            uniqueItems: true
            minItems: 0
          - type: 'null'
        query:
          description: PromQL to ask of the operator's Prometheus. Each series of the answer is a key.
          anyOf:
          - type: string
            minLength: 1
            maxLength: 16384
          - type: 'null'
        step:
          description: Seconds between two samples of `query`; 60 at first.
          anyOf:
          - type: integer
            minimum: 1
            maximum: 86400
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        backfill:
          description: Seconds of `query`'s past to learn first; two weeks at first.
          anyOf:
          - type: number
            minimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        scope:
          description: Streams with one scope share incidents; `default` at first.
          anyOf:
          - type: string
            minLength: 1
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
          - type: 'null'
        pages_per_week:
          description: With more incidents than this, only those that stand out from its past ones page; 7 at first.
          anyOf:
          - type: number
            exclusiveMinimum: 0
          - type: 'null'
        warn_ahead:
          description: Alert when a trend will reach a ceiling or floor within so many seconds; 3 days at first, and 0 for
            never.
          anyOf:
          - type: number
            minimum: 0
            exclusiveMaximum: 3200000000.0
          - type: string
            pattern: ^( *(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z]))+$
            maxLength: 64
          - type: 'null'
        name:
          type: string
          description: As in its address.
        records:
          type: integer
          description: Learned from or judged, and not late.
        keys:
          type: integer
          description: Those that it has now.
        flagged:
          type: integer
          description: Records that were flagged.
        open_alerts:
          type: integer
          description: Of any kind.
        late:
          type: integer
          description: Records that came late.
        skipped:
          type: integer
          description: Records and samples that could not be used.
        last_arrival:
          type:
          - string
          - 'null'
          description: Of the latest record, by the server's clock.
        last_error:
          type:
          - string
          - 'null'
          description: Why the latest of those was skipped.
        warnings:
          type: array
          description: What has kept going wrong in the last quarter of an hour.
          items:
            type: string
        timed:
          type: boolean
          description: Whether its records bring their own times. Otherwise they are dated by their arrival.
        blind:
          type:
          - string
          - 'null'
          description: 'Why the stream cannot see, if so: its query fails, or all its records are skipped.'
      required:
      - blind
      - flagged
      - keys
      - last_arrival
      - last_error
      - late
      - name
      - open_alerts
      - records
      - skipped
      - timed
      - warnings
      additionalProperties: false
    FeedStreamRequest:
      type: object
      properties:
        records:
          $ref: '#/components/schemas/Records'
        points:
          $ref: '#/components/schemas/Records'
        metrics:
          $ref: '#/components/schemas/Records'
        fields:
          description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        decimal:
          description: The decimal mark of a CSV, where its numbers leave that open.
          type: string
          enum:
          - point
          - comma
        date_order:
          description: Of dates such as 03/02/2026, where the others leave that open.
          type: string
          enum:
          - day-first
          - month-first
          - year-first
        sheet:
          description: 'Which of a workbook''s sheets to read. Unset: the largest.'
          type: string
          minLength: 1
        only:
          description: Exactly the fields to learn from, whatever the form of the records.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        exclude:
          description: Fields to leave out.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        history:
          description: 'Learn, and raise no alert. Default: false.'
          type: boolean
        learn:
          description: 'With false, judge and alert but teach nothing. Default: true.'
          type: boolean
      additionalProperties: false
    AlertField:
      type: object
      properties:
        name:
          type: string
        value:
          type:
          - number
          - 'null'
        expected:
          type:
          - number
          - 'null'
          description: What the other fields suggest.
        low:
          type:
          - number
          - 'null'
        high:
          type:
          - number
          - 'null'
        share:
          type: number
          description: This field's part of the surprise, from 0 to 1.
        rate:
          type:
          - string
          - 'null'
          description: 'For a counter, what its rate is per: `second` or `record`.'
        stuck:
          type: boolean
          description: Whether it has stopped changing, perhaps inside its range.
        ceiling:
          type: number
          description: The one that it passed, or is heading for.
        floor:
          type: number
          description: The one that it passed, or is heading for.
        reaches_at:
          type: string
          description: When its trend will reach that limit.
        peers:
          type: integer
          description: 'Of an `outlier`: how many it was compared with. `value` is its recent level, and `expected` theirs.'
        stale_since:
          type:
          - string
          - 'null'
          description: 'In `current`, if the stream has long gone on without this key: its last record''s time.'
      required:
      - expected
      - high
      - low
      - name
      - rate
      - share
      - stuck
      - value
      additionalProperties: false
    Alert:
      type: object
      properties:
        id:
          type: string
        state:
          type: string
          description: '`open` or `closed`.'
        kind:
          type: string
          description: '`anomaly`, `silence`, `limit`, `forecast` or `outlier`.'
        key:
          type: string
        labels:
          type: object
          description: Of a series, of the stream and of the key's rule.
          additionalProperties: {}
        severity:
          type: string
          description: '`warning` or `critical`. It may rise, and never falls.'
        incident:
          type: string
          description: The id of its incident, which may span streams.
        surprise:
          type: number
          description: How far out its farthest field was when it opened; the edge of its range is 1.
        time:
          type: string
          description: Of the record that opened it.
        opened_at:
          type: string
          description: By the server's clock.
        raised_time:
          type: string
          description: 'If it opened as a warning: of the record that made it critical.'
        reaches_at:
          type: string
          description: 'Of a `forecast`: when the limit will be reached. It is kept up to date.'
        score:
          type:
          - number
          - 'null'
        p_value:
          type:
          - number
          - 'null'
        fields:
          type: array
          description: The ten most surprising when it opened, in order.
          items:
            $ref: '#/components/schemas/AlertField'
        current:
          type:
          - array
          - 'null'
          description: 'While it is open: the fields as of the key''s latest record.'
          items:
            $ref: '#/components/schemas/AlertField'
        verdict:
          type:
          - string
          - 'null'
          description: 'What a person said of it: `noise`, `real` or `normal`.'
        reason:
          type:
          - string
          - 'null'
          description: 'Why it closed: `recovered`, `adapted`, `superseded`, `forgotten`, `reconfigured`, `no_peers`, `noise`
            or `normal`.'
        supersedes:
          type:
          - string
          - 'null'
          description: The id of the alert that it took over from.
        superseded_by:
          type:
          - string
          - 'null'
          description: The id of the alert that took over from it.
        ended_time:
          type:
          - string
          - 'null'
          description: Of the last anomalous record.
        closed_time:
          type:
          - string
          - 'null'
          description: Of the record that closed it.
        closed_at:
          type:
          - string
          - 'null'
          description: By the server's clock.
        index:
          type: integer
          description: In the reply to a batch, the record that opened or closed it.
      required:
      - closed_at
      - closed_time
      - current
      - ended_time
      - fields
      - id
      - incident
      - key
      - kind
      - labels
      - opened_at
      - p_value
      - reason
      - score
      - severity
      - state
      - superseded_by
      - supersedes
      - surprise
      - time
      - verdict
      additionalProperties: false
    Verdicts:
      type: object
      properties:
        scores:
          type: array
          description: Negative log-likelihoods, in nats.
          items:
            type:
            - number
            - 'null'
        flags:
          type: array
          description: Whether the record is unusual at the stream's false-alarm rate.
          items:
            type:
            - boolean
            - 'null'
        p_values:
          type: array
          description: The chance that a normal record is as unusual.
          items:
            type:
            - number
            - 'null'
        warming_up:
          type: integer
        partial:
          type: array
          description: Records that were judged on some of the fields.
          items:
            type: integer
        late:
          type: array
          description: Records that were scored, but neither taught nor alerted.
          items:
            type: integer
        errors:
          type: array
          description: The first thousand.
          items:
            $ref: '#/components/schemas/RecordError'
        error_count:
          type: integer
        ignored_fields:
          type: array
          items:
            type: string
        warnings:
          type: array
          items:
            type: string
        alerts:
          type: array
          description: What opened or closed in this batch.
          items:
            $ref: '#/components/schemas/Alert'
      required:
      - alerts
      - error_count
      - errors
      - flags
      - ignored_fields
      - late
      - p_values
      - partial
      - scores
      - warming_up
      - warnings
      additionalProperties: false
    StreamList:
      type: object
      properties:
        streams:
          type: array
          items:
            $ref: '#/components/schemas/Stream'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page, or null on the last.
      required:
      - next
      - streams
      additionalProperties: false
    KeySummary:
      type: object
      properties:
        key:
          type: string
        state:
          type: string
          description: '`warming_up`, `normal`, `alerting` or `silent`.'
        records:
          type: integer
          description: How many it has learned from.
        last_time:
          type:
          - string
          - 'null'
          description: Of its last record; without `time_field`, when that arrived.
      required:
      - key
      - last_time
      - records
      - state
      additionalProperties: false
    KeyList:
      type: object
      properties:
        keys:
          type: array
          description: In alphabetical order.
          items:
            $ref: '#/components/schemas/KeySummary'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page, or null on the last.
      required:
      - keys
      - next
      additionalProperties: false
    RecentRecord:
      type: object
      properties:
        time:
          type: string
        until:
          type: string
          description: The end of a bucket.
        score:
          type:
          - number
          - 'null'
        flag:
          type:
          - boolean
          - 'null'
        values:
          type: object
          description: A bucket has its means.
          additionalProperties: {}
        least:
          type: object
          description: Of a bucket.
          additionalProperties: {}
        most:
          type: object
          description: Of a bucket.
          additionalProperties: {}
        expected:
          type: object
          additionalProperties: {}
        low:
          type: object
          additionalProperties: {}
        high:
          type: object
          additionalProperties: {}
      required:
      - expected
      - flag
      - high
      - low
      - score
      - time
      - values
      additionalProperties: false
    Key:
      type: object
      properties:
        key:
          type: string
        state:
          type: string
          description: '`warming_up`, `normal`, `alerting` or `silent`.'
        records:
          type: integer
          description: How many it has learned from.
        last_time:
          type:
          - string
          - 'null'
          description: Of its last record; without `time_field`, when that arrived.
        fields:
          type: array
          items:
            type: string
        rates:
          type: object
          description: 'For each field that is judged as a rate, what that is per: `second` or `record`.'
          additionalProperties: {}
        recent:
          type: array
          description: Oldest first. Buckets and alerts' own records, and then the latest records.
          items:
            $ref: '#/components/schemas/RecentRecord'
        open_alerts:
          type: array
          items:
            $ref: '#/components/schemas/Alert'
      required:
      - fields
      - key
      - last_time
      - open_alerts
      - rates
      - recent
      - records
      - state
      additionalProperties: false
    FieldForecast:
      type: object
      properties:
        expected:
          type: array
          items:
            type:
            - number
            - 'null'
        low:
          type: array
          items:
            type:
            - number
            - 'null'
        high:
          type: array
          items:
            type:
            - number
            - 'null'
        ceiling:
          type: number
        floor:
          type: number
        reaches_at:
          type:
          - string
          - 'null'
          description: 'If it has a limit: when its trend will reach it, or null if not within two weeks.'
      required:
      - expected
      - high
      - low
      additionalProperties: false
    Forecast:
      type: object
      properties:
        key:
          type: string
        level:
          type: number
        times:
          type: array
          description: Evenly spaced, after the key's latest record.
          items:
            type: string
        fields:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/FieldForecast'
      required:
      - fields
      - key
      - level
      - times
      additionalProperties: false
    FieldAmongPeers:
      type: object
      properties:
        value:
          type: array
          description: The key's own.
          items:
            type:
            - number
            - 'null'
        median:
          type: array
          description: Of its peers.
          items:
            type:
            - number
            - 'null'
        low:
          type: array
          description: A tenth of its peers are below this.
          items:
            type:
            - number
            - 'null'
        high:
          type: array
          description: A tenth are above this.
          items:
            type:
            - number
            - 'null'
      required:
      - high
      - low
      - median
      - value
      additionalProperties: false
    KeyAmongPeers:
      type: object
      properties:
        key:
          type: string
        peers:
          type: integer
          description: How many had records in this time. Up to 30 of them are read.
        times:
          type: array
          description: Evenly spaced, and 200 at most.
          items:
            type: string
        fields:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/FieldAmongPeers'
      required:
      - fields
      - key
      - peers
      - times
      additionalProperties: false
    AlertList:
      type: object
      properties:
        alerts:
          type: array
          description: Newest first.
          items:
            $ref: '#/components/schemas/Alert'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page, or null on the last.
      required:
      - alerts
      - next
      additionalProperties: false
    AlertDetail:
      type: object
      properties:
        id:
          type: string
        state:
          type: string
          description: '`open` or `closed`.'
        kind:
          type: string
          description: '`anomaly`, `silence`, `limit`, `forecast` or `outlier`.'
        key:
          type: string
        labels:
          type: object
          description: Of a series, of the stream and of the key's rule.
          additionalProperties: {}
        severity:
          type: string
          description: '`warning` or `critical`. It may rise, and never falls.'
        incident:
          type: string
          description: The id of its incident, which may span streams.
        surprise:
          type: number
          description: How far out its farthest field was when it opened; the edge of its range is 1.
        time:
          type: string
          description: Of the record that opened it.
        opened_at:
          type: string
          description: By the server's clock.
        raised_time:
          type: string
          description: 'If it opened as a warning: of the record that made it critical.'
        reaches_at:
          type: string
          description: 'Of a `forecast`: when the limit will be reached. It is kept up to date.'
        score:
          type:
          - number
          - 'null'
        p_value:
          type:
          - number
          - 'null'
        fields:
          type: array
          description: The ten most surprising when it opened, in order.
          items:
            $ref: '#/components/schemas/AlertField'
        current:
          type:
          - array
          - 'null'
          description: 'While it is open: the fields as of the key''s latest record.'
          items:
            $ref: '#/components/schemas/AlertField'
        verdict:
          type:
          - string
          - 'null'
          description: 'What a person said of it: `noise`, `real` or `normal`.'
        reason:
          type:
          - string
          - 'null'
          description: 'Why it closed: `recovered`, `adapted`, `superseded`, `forgotten`, `reconfigured`, `no_peers`, `noise`
            or `normal`.'
        supersedes:
          type:
          - string
          - 'null'
          description: The id of the alert that it took over from.
        superseded_by:
          type:
          - string
          - 'null'
          description: The id of the alert that took over from it.
        ended_time:
          type:
          - string
          - 'null'
          description: Of the last anomalous record.
        closed_time:
          type:
          - string
          - 'null'
          description: Of the record that closed it.
        closed_at:
          type:
          - string
          - 'null'
          description: By the server's clock.
        index:
          type: integer
          description: In the reply to a batch, the record that opened or closed it.
        records:
          type: array
          description: Its key's, from before it opened to after it closed, thinned if long.
          items:
            $ref: '#/components/schemas/RecentRecord'
      required:
      - closed_at
      - closed_time
      - current
      - ended_time
      - fields
      - id
      - incident
      - key
      - kind
      - labels
      - opened_at
      - p_value
      - reason
      - records
      - score
      - severity
      - state
      - superseded_by
      - supersedes
      - surprise
      - time
      - verdict
      additionalProperties: false
    VerdictBody:
      type: object
      properties:
        verdict:
          description: '`noise`: its like no longer alerts. `real`: its like always does. `normal`: accept the present level.'
          type: string
          enum:
          - noise
          - real
          - normal
      additionalProperties: false
    AlertOfStream:
      type: object
      properties:
        id:
          type: string
        state:
          type: string
          description: '`open` or `closed`.'
        kind:
          type: string
          description: '`anomaly`, `silence`, `limit`, `forecast` or `outlier`.'
        key:
          type: string
        labels:
          type: object
          description: Of a series, of the stream and of the key's rule.
          additionalProperties: {}
        severity:
          type: string
          description: '`warning` or `critical`. It may rise, and never falls.'
        incident:
          type: string
          description: The id of its incident, which may span streams.
        surprise:
          type: number
          description: How far out its farthest field was when it opened; the edge of its range is 1.
        time:
          type: string
          description: Of the record that opened it.
        opened_at:
          type: string
          description: By the server's clock.
        raised_time:
          type: string
          description: 'If it opened as a warning: of the record that made it critical.'
        reaches_at:
          type: string
          description: 'Of a `forecast`: when the limit will be reached. It is kept up to date.'
        score:
          type:
          - number
          - 'null'
        p_value:
          type:
          - number
          - 'null'
        fields:
          type: array
          description: The ten most surprising when it opened, in order.
          items:
            $ref: '#/components/schemas/AlertField'
        current:
          type:
          - array
          - 'null'
          description: 'While it is open: the fields as of the key''s latest record.'
          items:
            $ref: '#/components/schemas/AlertField'
        verdict:
          type:
          - string
          - 'null'
          description: 'What a person said of it: `noise`, `real` or `normal`.'
        reason:
          type:
          - string
          - 'null'
          description: 'Why it closed: `recovered`, `adapted`, `superseded`, `forgotten`, `reconfigured`, `no_peers`, `noise`
            or `normal`.'
        supersedes:
          type:
          - string
          - 'null'
          description: The id of the alert that it took over from.
        superseded_by:
          type:
          - string
          - 'null'
          description: The id of the alert that took over from it.
        ended_time:
          type:
          - string
          - 'null'
          description: Of the last anomalous record.
        closed_time:
          type:
          - string
          - 'null'
          description: Of the record that closed it.
        closed_at:
          type:
          - string
          - 'null'
          description: By the server's clock.
        index:
          type: integer
          description: In the reply to a batch, the record that opened or closed it.
        stream:
          type: string
      required:
      - closed_at
      - closed_time
      - current
      - ended_time
      - fields
      - id
      - incident
      - key
      - kind
      - labels
      - opened_at
      - p_value
      - reason
      - score
      - severity
      - state
      - stream
      - superseded_by
      - supersedes
      - surprise
      - time
      - verdict
      additionalProperties: false
    Incident:
      type: object
      properties:
        id:
          type: string
        state:
          type: string
          description: '`open` while any of its alerts is, and then `closed`.'
        scope:
          type: string
        streams:
          type: array
          items:
            type: string
        title:
          type: string
          description: Its first suspect, in words.
        page:
          type: boolean
          description: Whether it is worth waking someone. Once true, it stays so.
        why:
          type: string
          description: Why it pages, or why not.
        time:
          type: string
          description: Of the record that opened its first alert.
        paged_time:
          type:
          - string
          - 'null'
          description: Of the record that made it page.
        closed_time:
          type:
          - string
          - 'null'
          description: Of the record that closed its last alert.
        opened_at:
          type:
          - string
          - 'null'
          description: By the server's clock.
        severity:
          type: string
          description: The worst of its alerts'.
        alert_count:
          type: integer
        open_count:
          type: integer
        critical_count:
          type: integer
        verdict:
          type:
          - string
          - 'null'
          description: The last that was given to it as a whole.
        merged_into:
          type:
          - string
          - 'null'
          description: Its `id`, if it was asked for by that of one that proved to be the same.
        alerts:
          type: array
          description: 'Ten: the critical ones first, and then by surprise.'
          items:
            $ref: '#/components/schemas/AlertOfStream'
      required:
      - alert_count
      - alerts
      - closed_time
      - critical_count
      - id
      - merged_into
      - open_count
      - opened_at
      - page
      - paged_time
      - scope
      - severity
      - state
      - streams
      - time
      - title
      - verdict
      - why
      additionalProperties: false
    IncidentList:
      type: object
      properties:
        incidents:
          type: array
          description: Newest first.
          items:
            $ref: '#/components/schemas/Incident'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page, or null on the last.
      required:
      - incidents
      - next
      additionalProperties: false
    SettingChange:
      type: object
      properties:
        setting:
          type: string
        old: {}
        new: {}
      required:
      - new
      - old
      - setting
      additionalProperties: false
    Loss:
      type: object
      properties:
        setting:
          type:
          - string
          - 'null'
          description: The cause, or null if the whole stream would have to go.
        what:
          type: string
          description: What would be forgotten, in words.
      required:
      - setting
      - what
      additionalProperties: false
    Preview:
      type: object
      properties:
        etag:
          type:
          - string
          - 'null'
          description: Of the present settings, for `If-Match`. Null if there is no such stream yet.
        changes:
          type: array
          items:
            $ref: '#/components/schemas/SettingChange'
        forgets:
          type: array
          items:
            $ref: '#/components/schemas/Loss'
        conflict:
          type:
          - string
          - 'null'
          description: Why a PUT would get a 409, if only a new stream can have these settings.
        warnings:
          type: array
          description: Rules that can never apply.
          items:
            type: string
      required:
      - changes
      - conflict
      - etag
      - forgets
      - warnings
      additionalProperties: false
    Matches:
      type: object
      properties:
        matched:
          type: integer
        keys:
          type: integer
          description: All that the stream has.
      required:
      - keys
      - matched
      additionalProperties: false
    Suspect:
      type: object
      properties:
        stream:
          type: string
        key:
          type: string
        time:
          type: string
          description: Of the record that opened its first alert in the incident.
        kind:
          type: string
        alert:
          type: string
          description: The id of its latest alert in the incident.
        fields:
          type: array
          description: As of its latest record while that alert is open, and else as when it opened.
          items:
            $ref: '#/components/schemas/AlertField'
        summary:
          type: string
          description: In words, with units.
        annotations:
          type: object
          description: Of its stream and its rule, filled in.
          additionalProperties: {}
      required:
      - alert
      - annotations
      - fields
      - key
      - kind
      - stream
      - summary
      - time
      additionalProperties: false
    Event:
      type: object
      properties:
        id:
          type: string
        time:
          type: string
        text:
          type: string
        labels:
          type: object
          additionalProperties: {}
        scope:
          type: string
      required:
      - id
      - labels
      - scope
      - text
      - time
      additionalProperties: false
    IncidentDetail:
      type: object
      properties:
        id:
          type: string
        state:
          type: string
          description: '`open` while any of its alerts is, and then `closed`.'
        scope:
          type: string
        streams:
          type: array
          items:
            type: string
        title:
          type: string
          description: Its first suspect, in words.
        page:
          type: boolean
          description: Whether it is worth waking someone. Once true, it stays so.
        why:
          type: string
          description: Why it pages, or why not.
        time:
          type: string
          description: Of the record that opened its first alert.
        paged_time:
          type:
          - string
          - 'null'
          description: Of the record that made it page.
        closed_time:
          type:
          - string
          - 'null'
          description: Of the record that closed its last alert.
        opened_at:
          type:
          - string
          - 'null'
          description: By the server's clock.
        severity:
          type: string
          description: The worst of its alerts'.
        alert_count:
          type: integer
        open_count:
          type: integer
        critical_count:
          type: integer
        verdict:
          type:
          - string
          - 'null'
          description: The last that was given to it as a whole.
        merged_into:
          type:
          - string
          - 'null'
          description: Its `id`, if it was asked for by that of one that proved to be the same.
        alerts:
          type: array
          description: 'Ten: the critical ones first, and then by surprise.'
          items:
            $ref: '#/components/schemas/AlertOfStream'
        suspects:
          type: array
          description: Up to five, the likeliest cause first.
          items:
            $ref: '#/components/schemas/Suspect'
        events:
          type: array
          description: Of its scope, from half an hour before it until it closed, oldest first.
          items:
            $ref: '#/components/schemas/Event'
        text:
          type: string
          description: The page, as a whole message.
      required:
      - alert_count
      - alerts
      - closed_time
      - critical_count
      - events
      - id
      - merged_into
      - open_count
      - opened_at
      - page
      - paged_time
      - scope
      - severity
      - state
      - streams
      - suspects
      - text
      - time
      - title
      - verdict
      - why
      additionalProperties: false
    Alerts:
      type: object
      properties:
        alerts:
          type: array
          items:
            $ref: '#/components/schemas/AlertOfStream'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page, or null on the last.
      required:
      - alerts
      - next
      additionalProperties: false
    Change:
      type: object
      properties:
        stream:
          type: string
        key:
          type: string
        score:
          type: number
          description: About how many standard deviations its farthest field was off; a resource counts fourfold.
        fields:
          type: array
          description: The most changed first, each with a value that was typical of its change.
          items:
            $ref: '#/components/schemas/AlertField'
      required:
      - fields
      - key
      - score
      - stream
      additionalProperties: false
    Changes:
      type: object
      properties:
        since:
          type: string
        until:
          type:
          - string
          - 'null'
        changes:
          type: array
          description: The likeliest cause first.
          items:
            $ref: '#/components/schemas/Change'
        warnings:
          type: array
          description: One for each stream that could not be searched.
          items:
            type: string
      required:
      - changes
      - since
      - until
      - warnings
      additionalProperties: false
    NewEvent:
      type: object
      properties:
        text:
          description: What happened.
          type: string
          minLength: 1
          maxLength: 1000
        time:
          description: 'When: ISO 8601, or Unix seconds. Unless given, now.'
          type: string
        labels:
          description: Anything else worth keeping with it.
          type: object
          additionalProperties:
            type: string
        scope:
          description: Unless given, `default`.
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$
      additionalProperties: false
    EventList:
      type: object
      properties:
        events:
          type: array
          description: Latest first.
          items:
            $ref: '#/components/schemas/Event'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page, or null on the last.
      required:
      - events
      - next
      additionalProperties: false
    AlertingKey:
      type: object
      properties:
        key:
          type: string
        alerts:
          type: integer
      required:
      - alerts
      - key
      additionalProperties: false
    StreamReview:
      type: object
      properties:
        stream:
          type: string
        scope:
          type: string
        pages_per_week:
          type: number
          description: Its setting.
        pages:
          type: integer
          description: Those of its incidents that paged.
        incidents:
          type: integer
          description: Those that its alerts are in.
        alerts:
          type: integer
          description: Those that opened in the time.
        verdicts:
          type: object
          description: How many of them have `noise`, `real`, `normal` and `none`.
          additionalProperties: {}
        keys:
          type: array
          description: The ten that alerted most.
          items:
            $ref: '#/components/schemas/AlertingKey'
      required:
      - alerts
      - incidents
      - keys
      - pages
      - pages_per_week
      - scope
      - stream
      - verdicts
      additionalProperties: false
    Review:
      type: object
      properties:
        since:
          type: string
        until:
          type:
          - string
          - 'null'
        streams:
          type: array
          description: In alphabetical order.
          items:
            $ref: '#/components/schemas/StreamReview'
        next:
          type:
          - string
          - 'null'
          description: The cursor of the next page, or null on the last.
      required:
      - next
      - since
      - streams
      - until
      additionalProperties: false
    ClusterPointsRequest:
      type: object
      properties:
        records:
          $ref: '#/components/schemas/Records'
        points:
          $ref: '#/components/schemas/Records'
        metrics:
          $ref: '#/components/schemas/Records'
        fields:
          description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        decimal:
          description: The decimal mark of a CSV, where its numbers leave that open.
          type: string
          enum:
          - point
          - comma
        date_order:
          description: Of dates such as 03/02/2026, where the others leave that open.
          type: string
          enum:
          - day-first
          - month-first
          - year-first
        sheet:
          description: 'Which of a workbook''s sheets to read. Unset: the largest.'
          type: string
          minLength: 1
        only:
          description: Exactly the fields to learn from, whatever the form of the records.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        exclude:
          description: Fields to leave out.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        threshold:
          description: 'Chooses the threshold algorithm: no point ends farther than this from its centre.'
          type: number
          exclusiveMinimum: 0
        clusters:
          description: Chooses Ball and Hall's, aiming at this many. With neither, it finds the number itself.
          type: integer
          minimum: 1
          maximum: 9007199254740992
        min_size:
          description: 'Ball and Hall''s: a smaller cluster dissolves.'
          type: integer
          minimum: 1
          maximum: 9007199254740992
        max_spread:
          description: 'Ball and Hall''s: a cluster with a wider standard deviation splits.'
          type: number
          exclusiveMinimum: 0
        min_distance:
          description: 'Ball and Hall''s: centres that are closer merge.'
          type: number
          minimum: 0
        normalize:
          description: 'Distances in options are in the scaled units. Unset: `none`, or with no other option, found from the
            data.'
          type: string
          enum:
          - none
          - minmax
          - standard
        complement:
          description: 'Each point x in the unit cube becomes (x, 1 − x). Default: false.'
          type: boolean
        max_iterations:
          description: The most passes over the points.
          type: integer
          minimum: 1
          maximum: 1000000
        seed:
          description: 'The same request and seed give the same answer. Default: 0.'
          type: integer
          minimum: 0
          maximum: 9007199254740992
        skip_incomplete:
          description: 'Give a point with a missing value a null label, and cluster the rest. Default: false.'
          type: boolean
      additionalProperties: false
    Cluster:
      type: object
      properties:
        center:
          type: array
          items:
            type: number
        size:
          type: integer
        min:
          type: array
          items:
            type: number
        max:
          type: array
          items:
            type: number
        radius:
          type: number
          description: The distance to the farthest member.
      required:
      - center
      - max
      - min
      - radius
      - size
      additionalProperties: false
    Clustering:
      type: object
      properties:
        algorithm:
          type: string
          description: '`threshold` or `split-merge`.'
        fields:
          type: array
          items:
            type: string
        ignored_fields:
          type: array
          items:
            type: string
        warnings:
          type: array
          items:
            type: string
        converged:
          type: boolean
        iterations:
          type: integer
        clusters:
          type: array
          items:
            $ref: '#/components/schemas/Cluster'
        labels:
          type: array
          description: Each point's place in `clusters`; null for a line that is no record.
          items:
            type:
            - integer
            - 'null'
        points:
          type: array
          description: For a picture, the pixels that were drawn.
          items:
            type: array
            items:
              type: number
      required:
      - algorithm
      - clusters
      - converged
      - fields
      - ignored_fields
      - iterations
      - labels
      - warnings
      additionalProperties: false
    ReadRecordsRequest:
      type: object
      properties:
        records:
          $ref: '#/components/schemas/Records'
        points:
          $ref: '#/components/schemas/Records'
        metrics:
          $ref: '#/components/schemas/Records'
        fields:
          description: For arrays, the columns' names. For objects and CSV, the fields to learn from.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        decimal:
          description: The decimal mark of a CSV, where its numbers leave that open.
          type: string
          enum:
          - point
          - comma
        date_order:
          description: Of dates such as 03/02/2026, where the others leave that open.
          type: string
          enum:
          - day-first
          - month-first
          - year-first
        sheet:
          description: 'Which of a workbook''s sheets to read. Unset: the largest.'
          type: string
          minLength: 1
        only:
          description: Exactly the fields to learn from, whatever the form of the records.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 1
        exclude:
          description: Fields to leave out.
          type: array
          items:
            type: string
          uniqueItems: true
          minItems: 0
        cells:
          description: 'Also give every column as text, as it was posted. Default: false.'
          type: boolean
      additionalProperties: false
    LeftOutField:
      type: object
      properties:
        name:
          type: string
        reason:
          type: string
        numeric:
          type: boolean
          description: Whether it could be learned, if it were asked for.
      required:
      - name
      - numeric
      - reason
      additionalProperties: false
    Reading:
      type: object
      properties:
        fields:
          type: array
          items:
            type: string
        ignored_fields:
          type: array
          items:
            type: string
        left_out:
          type: array
          description: Why each of `ignored_fields` is.
          items:
            $ref: '#/components/schemas/LeftOutField'
        named:
          type: boolean
          description: False for arrays whose columns are only x0, x1, ….
        chosen:
          type: array
          description: What the reader had to settle, such as which row is the header.
          items:
            type: string
        warnings:
          type: array
          items:
            type: string
        records:
          type: array
          description: A row a record, with null for a missing or bad value.
          items:
            type: array
            items:
              type:
              - number
              - 'null'
        columns:
          type: array
          description: With `cells`, the name of every column.
          items:
            type: string
        cells:
          type: array
          description: 'With `cells`, the texts of each of `columns`: one for each record.'
          items:
            type: array
            items:
              type: string
        errors:
          type: array
          description: The first of them, if they are many.
          items:
            $ref: '#/components/schemas/RecordError'
        error_count:
          type: integer
          description: How many records have errors, listed or not.
      required:
      - chosen
      - error_count
      - errors
      - fields
      - ignored_fields
      - left_out
      - named
      - records
      - warnings
      additionalProperties: false
    RedisHealth:
      type: object
      properties:
        version:
          type:
          - string
          - 'null'
          description: Like the sizes, null if Redis does not tell.
        mode:
          type: string
          description: '`single` or `cluster`.'
        used_memory:
          type:
          - integer
          - 'null'
          description: In bytes.
        max_memory:
          type:
          - integer
          - 'null'
          description: In bytes; 0 if there is no limit.
        warnings:
          type: array
          description: Settings under which Redis can lose data.
          items:
            type: string
      required:
      - max_memory
      - mode
      - used_memory
      - version
      - warnings
      additionalProperties: false
    Health:
      type: object
      properties:
        status:
          type: string
          description: '`ok`, or `degraded` if there are `warnings`.'
        version:
          type: string
        warnings:
          type: array
          description: Such as a stream that is blind, or why alerts are not reaching an Alertmanager.
          items:
            type: string
        redis:
          $ref: '#/components/schemas/RedisHealth'
      required:
      - redis
      - status
      - version
      - warnings
      additionalProperties: false
    Liveness:
      type: object
      properties:
        status:
          type: string
      required:
      - status
      additionalProperties: false
  responses:
    Problem400:
      description: The body cannot be read.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem401:
      description: The service has keys, and none of them was sent.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem403:
      description: The key may not do this, or there are no keys and the request is foreign or forwarded.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem404:
      description: There is no such thing.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem409:
      description: The request contradicts what is stored.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem412:
      description: The settings are no longer as `If-Match` says.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem413:
      description: The body is past a limit.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem415:
      description: The media type or encoding is not one that this call reads.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem422:
      description: The request is readable, but cannot be used.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem429:
      description: Too much is waiting; see `Retry-After`.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Problem503:
      description: Redis is away, loading, full or read-only, or its disk is full; see `Retry-After`.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    key:
      type: http
      scheme: bearer
