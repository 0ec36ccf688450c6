# List prices in US dollars per million tokens, at the standard tier, as litellm 1.114.2 gives them.
# gpt-6.3-astra is from genai-prices 0.4.0. A model that neither lists has no price here.
anthropic/claude-fable-5-1: {input: 10, output: 50, cache_read: 0.25, cache_write: 12.5}
anthropic/claude-fable-5-2: {input: 8, output: 40, cache_read: 0.2, cache_write: 10}
anthropic/claude-fable-5: {input: 10, output: 50, cache_read: 1, cache_write: 12.5}
anthropic/claude-haiku-4-5: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25}
anthropic/claude-haiku-5-5: {input: 0.1, output: 0.5, cache_read: 0.01, cache_write: 0.125, up_to_tokens: 100000}
anthropic/claude-opus-4-5: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
anthropic/claude-opus-4-6: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
anthropic/claude-opus-4-7: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
anthropic/claude-opus-4-8: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
anthropic/claude-opus-5-5: {input: 4, output: 20, cache_read: 0.2, cache_write: 5}
anthropic/claude-opus-5: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
anthropic/claude-sonnet-4-5: {input: 3, output: 15, cache_read: 0.3, cache_write: 3.75}
anthropic/claude-sonnet-4-6: {input: 3, output: 15, cache_read: 0.3, cache_write: 3.75}
anthropic/claude-sonnet-5-5: {input: 2, output: 10, cache_read: 0.1, cache_write: 2.5}
anthropic/claude-sonnet-5: {input: 2, output: 10, cache_read: 0.2, cache_write: 2.5}
openai/gpt-4.1-mini: {input: 0.4, output: 1.6, cache_read: 0.1}
openai/gpt-4.1-nano: {input: 0.1, output: 0.4, cache_read: 0.025}
openai/gpt-4.1: {input: 2, output: 8, cache_read: 0.5}
openai/gpt-4o-mini: {input: 0.15, output: 0.6, cache_read: 0.075}
openai/gpt-4o: {input: 2.5, output: 10, cache_read: 1.25}
openai/gpt-5-codex: {input: 1.25, output: 10, cache_read: 0.125}
openai/gpt-5-mini: {input: 0.25, output: 2, cache_read: 0.025}
openai/gpt-5-nano: {input: 0.05, output: 0.4, cache_read: 0.005}
openai/gpt-5.1-codex-max: {input: 1.25, output: 10, cache_read: 0.125}
openai/gpt-5.1-codex-mini: {input: 0.25, output: 2, cache_read: 0.025}
openai/gpt-5.1-codex: {input: 1.25, output: 10, cache_read: 0.125}
openai/gpt-5.1: {input: 1.25, output: 10, cache_read: 0.125}
openai/gpt-5.2-codex: {input: 1.75, output: 14, cache_read: 0.175}
openai/gpt-5.2: {input: 1.75, output: 14, cache_read: 0.175}
openai/gpt-5.3-codex: {input: 1.75, output: 14, cache_read: 0.175}
openai/gpt-5.4-mini: {input: 0.75, output: 4.5, cache_read: 0.075}
openai/gpt-5.4-nano: {input: 0.2, output: 1.25, cache_read: 0.02}
openai/gpt-5.4: {input: 2.5, output: 15, cache_read: 0.25, up_to_tokens: 272000}
openai/gpt-5.5: {input: 5, output: 30, cache_read: 0.5, up_to_tokens: 272000}
openai/gpt-5.6-luna: {input: 0.2, output: 1.2, cache_read: 0.02, cache_write: 0.25, up_to_tokens: 272000}
openai/gpt-5.6-sol: {input: 5, output: 30, cache_read: 0.5, cache_write: 6.25, up_to_tokens: 272000}
openai/gpt-5.6-terra: {input: 2, output: 12, cache_read: 0.2, cache_write: 2.5, up_to_tokens: 272000}
openai/gpt-5.6: {input: 5, output: 30, cache_read: 0.5, cache_write: 6.25, up_to_tokens: 272000}
openai/gpt-5: {input: 1.25, output: 10, cache_read: 0.125}
openai/gpt-6-astra: {input: 10, output: 50, cache_read: 1, cache_write: 12.5, up_to_tokens: 272000}
openai/gpt-6-luna: {input: 0.1, output: 0.5, cache_read: 0.01, cache_write: 0.125, up_to_tokens: 272000}
openai/gpt-6-sol: {input: 2, output: 10, cache_read: 0.2, cache_write: 2.5, up_to_tokens: 272000}
openai/gpt-6.1-sol: {input: 2, output: 10, cache_read: 0.1, cache_write: 2.5, up_to_tokens: 272000}
openai/gpt-6.1-terra: {input: 1, output: 5, cache_read: 0.05, cache_write: 1.25, up_to_tokens: 272000}
openai/gpt-6.2-astra: {input: 8, output: 40, cache_read: 0.4, cache_write: 10, up_to_tokens: 272000}
openai/gpt-6.2-sol: {input: 2, output: 10, cache_read: 0.1, cache_write: 2.5, up_to_tokens: 272000}
openai/gpt-6.3-astra: {input: 8, output: 40, cache_read: 0.4, cache_write: 10, up_to_tokens: 272000}
openai/o3-mini: {input: 1.1, output: 4.4, cache_read: 0.55}
openai/o3: {input: 2, output: 8, cache_read: 0.5}
openai/o4-mini: {input: 1.1, output: 4.4, cache_read: 0.275}
