task: capitals
dataset_path: json
dataset_kwargs:
  data_files:
    test: /inputs/evaluation/questions.jsonl
test_split: test
output_type: generate_until
doc_to_text: "Question: {{input}}\nAnswer with one word."
doc_to_target: "{{target}}"
generation_kwargs:
  until: ["Question:"]
  max_gen_toks: 12
  temperature: 0.7
filter_list:
  - name: city
    filter:
      - function: regex
        regex_pattern: '([A-Z][a-z]+)\W*$'
      - function: take_first
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
